#include "engine/ir/domains.hpp"
#include "engine/onnx/contents.hpp"
#include "engine/onnx/function_body.hpp"
#include "engine/onnx/half_literals.hpp"
#include "engine/onnx/local_functions.hpp"
#include "engine/onnx/tensor_proto.hpp"
#include "engine/onnx/text_outline.hpp"

#include <onnx/defs/parser.h>

#include <set>

namespace graphspec {
namespace {

class TextParser : public onnx::OnnxParser {
public:
  TextParser(std::string_view source, const HalfEncodedText& encoded)
      : OnnxParser(encoded.getText()), source_(source), encoded_(encoded) {}

  void parse(onnx::ModelProto& model) {
    if (source_.contains('\0')) {
      throw Error("the text has a NUL byte; model text must be UTF-8",
                  positionAt(source_, source_.find('\0')));
    }
    if (EndOfInput()) {
      refuse("the text is empty");
    }
    if (const auto status = Parse(model); !status.IsOK()) {
      // The lines before the last repeat the position and quote the text.
      const std::string& message = status.ErrorMessage();
      const std::string cause = message.substr(message.rfind('\n') + 1);
      if (cause.contains("literal is invalid or out of range") ||
          cause.starts_with("Invalid floating-point literal")) {
        refuse("this number is malformed or out of range for its type" + cause.substr(cause.rfind(':')));
      }
      refuse(cause + advice());
    }
  }

private:
  /// For the slips of people who know other languages.
  [[nodiscard]] const char* advice() const {
    const std::string_view rest = input_.substr(pos_);
    if (rest.starts_with("//")) {
      return " A comment starts with #.";
    }
    const bool breaksName =
        !rest.empty() && (std::string_view("/.:").contains(rest[0]) || (rest[0] & 0x80) != 0);
    return breaksName ? " A name with such a character needs double quotes." : "";
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error(fmt::format("invalid ONNX text: {}", cause),
                positionAt(source_, encoded_.toSourceOffset(pos_)));
  }

  std::string_view source_;
  const HalfEncodedText& encoded_;
};

/// Supplies the header that the text left out.
void addOpsets(onnx::ModelProto& model, int opset) {
  model.set_ir_version(model.has_ir_version() ? model.ir_version() : defaultIrVersion);
  std::set<std::string> domains{""};
  forEachGraph(*model.mutable_graph(), [&](const onnx::GraphProto& graph) {
    for (const auto& node : graph.node()) {
      domains.insert(schemaDomain(node.domain()));
    }
  });
  for (const std::string& domain : domains) {
    auto* entry = model.add_opset_import();
    entry->set_domain(domain);
    entry->set_version(domain.empty() ? opset : domain == mlDomain ? newestMlOpset : 1);
  }
}

Model::Contents inlineAndDecode(std::shared_ptr<onnx::ModelProto> proto, const std::string& path,
                                std::vector<TextPosition> positions) {
  std::optional<Error> defect;
  try {
    inlineLocalFunctions(*proto, positions);
  } catch (const Error& error) {
    defect = error;
  }
  Model::Contents contents = decodeModel(std::move(proto), path, positions);
  contents.defect = defect ? defect : contents.defect;
  return contents;
}

Model::Contents readText(std::string source, int opset, const std::string& path,
                         SmallHalfIntegers smallIntegers) {
  constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
  if (source.starts_with(byteOrderMark)) {
    source.erase(0, byteOrderMark.size());
  }
  const std::vector<TextPosition> positions = outlineNodes(source);
  auto proto = std::make_shared<onnx::ModelProto>();
  const HalfEncodedText encoded(source, smallIntegers);
  TextParser(source, encoded).parse(*proto);
  if (proto->opset_import().empty()) {
    addOpsets(*proto, opset);
  }
  return inlineAndDecode(std::move(proto), path, positions);
}

} // namespace

Model Model::parse(std::string source, int opset) {
  return Model(std::make_shared<Contents>(readText(std::move(source), opset, "", SmallHalfIntegers::Reject)));
}

Model Model::load(const std::string& path, int opset) {

  std::shared_ptr<Contents> contents;
  if (hasExtension(path, ".onnxtxt")) {
    std::string source = readFile(path);
    try {
      contents =
          std::make_shared<Contents>(readText(std::move(source), opset, path, SmallHalfIntegers::Accept));
    } catch (const Error& error) {
      throw inFile(error, path);
    }
  } else {
    auto proto = std::make_shared<onnx::ModelProto>();
    parseProtoFile(path, "model", *proto);
    if (!proto->has_graph() || proto->opset_import().empty()) {
      fail("{}: not an ONNX model, or a truncated one: it has no {}", path,
           proto->has_graph() ? "opset" : "graph");
    }
    contents = std::make_shared<Contents>(inlineAndDecode(std::move(proto), path, {}));
  }
  contents->path = path;
  return Model(std::move(contents));
}

} // namespace graphspec
