#include "engine/options/options.hpp"

namespace graphspec {

bool PatternSelection::enables(std::string_view pattern) const {
  const auto change = changes.find(pattern);
  return change == changes.end() ? defaults : change->second;
}

std::span<const OptionDef> optionDefs() {
  static const std::vector<OptionDef> defs{
      {.name = "const_fold",
       .field = &Options::constFold,
       .help = "Evaluate ops whose inputs are all constant."},
      {.name = "constant_weights",
       .field = &Options::constantWeights,
       .help = "In inference, treat weights as constants."},
      {.name = "patterns",
       .field = &Options::patterns,
       .help = "A list (only these patterns), or a table of name = boolean (changes to the default set)."},
      {.name = "recompute",
       .field = &Options::recompute,
       .help = "Which forward ops the backward pass computes again: the annotated ones, also those that "
               "lower the peak, or all but each stage's inputs.",
       .choices = {"manual", "auto", "pipeline"}},
      {.name = "decompose_grad_sum",
       .field = &Options::decomposeGradSum,
       .help = "Add up partial gradients one at a time, as soon as each exists."},
      {.name = "merge_duplicates",
       .field = &Options::mergeDuplicates,
       .help = "Compute equal ops on equal inputs once."},
      {.name = "outline",
       .field = &Options::outline,
       .help = "Turn repeated runs of ops into Calls of one subgraph."},
      {.name = "inplace",
       .field = &Options::inplace,
       .help = "Let views alias, and elementwise ops overwrite, their inputs."},
      {.name = "pad_layout",
       .field = &Options::padLayout,
       .help = "Map a slice's gradient as the tensor that was sliced, rather than by the nearest element."},
      {.name = "accumulation",
       .field = &Options::accumulation,
       .help = "Batches per weight update. Their gradients are averaged."},
      {.name = "replicas",
       .field = &Options::replicas,
       .help =
           "Data-parallel copies, which each take their share of the batches and average their gradients."},
      {.name = "sharding",
       .field = &Options::sharding,
       .help = "How ops get their IPU: all on the first, from annotations, by a balanced cut, or by "
               "execution phase.",
       .choices = {"off", "manual", "auto", "phases"}},
      {.name = "merge_copies",
       .field = &Options::mergeCopies,
       .help = "Join the copies from one IPU that feed one op."},
      {.name = "pipeline",
       .field = &Options::pipeline,
       .help = "Let the stages work on different batches at once."},
      {.name = "execution_phases",
       .field = &Options::executionPhases,
       .help = "The number of forward phases. By default, enough for the annotations."},
      {.name = "offload",
       .field = &Options::offload,
       .help = "What stays in remote memory between phases.",
       .choices = {"weights", "activations", "optimizer_state"}},
  };
  return defs;
}

} // namespace graphspec
