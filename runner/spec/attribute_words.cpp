#include "runner/spec/attribute_words.hpp"

#include "engine/support/glob.hpp"
#include "runner/diagnostics/text.hpp"

#include <array>

namespace graphspec::runner {
namespace {

struct Enumeration {
  /// A glob, so that it covers the op's gradient too.
  std::string_view type;
  std::string_view attribute;
  std::string_view words;
};

/// ONNX's schemas give these only in prose.
constexpr auto enumerations = std::to_array<Enumeration>({
    {"*", "auto_pad", "NOTSET SAME_UPPER SAME_LOWER VALID"},
    {"BitShift", "direction", "LEFT RIGHT"},
    {"Cast*", "round_mode", "up down nearest"},
    {"DepthToSpace", "mode", "DCR CRD"},
    {"Fused*", "activation",
     "Clip Elu HardSigmoid HardSwish LeakyRelu ParametricSoftplus Relu ScaledTanh Selu Sigmoid Softplus "
     "Softsign Tanh ThresholdedRelu"},
    {"GRU*", "direction", "forward reverse bidirectional"},
    {"Gelu*", "approximate", "none tanh"},
    {"GridSample*", "mode", "nearest linear cubic bilinear bicubic"},
    {"GridSample*", "padding_mode", "zeros border reflection"},
    {"IdentityLoss", "reduction", "Mean Sum None"},
    {"ImageDecoder", "pixel_format", "RGB BGR Grayscale"},
    {"L1*", "reduction", "Mean Sum None"},
    {"LSTM*", "direction", "forward reverse bidirectional"},
    {"Momentum", "mode", "standard nesterov"},
    {"NegativeLogLikelihoodLoss*", "reduction", "mean sum none"},
    {"*Nll*", "reduction", "Mean Sum None"},
    {"Pad*", "mode", "constant edge reflect wrap"},
    {"RNN*", "direction", "forward reverse bidirectional"},
    {"Resize*", "coordinate_transformation_mode",
     "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric tf_crop_and_resize "
     "tf_half_pixel_for_nn"},
    {"Resize*", "keep_aspect_ratio_policy", "stretch not_larger not_smaller"},
    {"Resize*", "mode", "nearest linear cubic"},
    {"Resize*", "nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil"},
    {"RoiAlign*", "coordinate_transformation_mode", "half_pixel output_half_pixel"},
    {"RoiAlign*", "mode", "avg max"},
    {"Scatter*", "reduction", "none add mul max min mean"},
    {"SoftmaxCrossEntropyLoss*", "reduction", "mean sum none"},
    {"SpaceToDepth", "mode", "DCR CRD"},
    {"StringNormalizer", "case_change_action", "NONE LOWER UPPER"},
    {"TensorScatter", "mode", "linear circular"},
    {"TfIdfVectorizer", "mode", "TF IDF TFIDF"},
    {"Upsample", "mode", "nearest linear bilinear"},
});

} // namespace

std::vector<std::string_view> attributeWords(const OpDef& def, std::string_view attribute) {
  const auto* found = std::ranges::find_if(enumerations, [&](const Enumeration& each) {
    return each.attribute == attribute && matchesGlob(each.type, def.name);
  });
  return found == enumerations.end() ? std::vector<std::string_view>() : split(found->words, ' ');
}

} // namespace graphspec::runner
