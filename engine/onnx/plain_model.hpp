#pragma once

#include "engine/onnx/contents.hpp"

namespace graphspec {

/// A model as its author spelt it, with the calls of its own functions inlined, in a form that is
/// easy to edit. `valueIndex` is not kept. `Model::build` takes it back.
struct PlainModel : DecodedGraph {
  int64_t irVersion = defaultIrVersion;
  std::map<std::string, int, std::less<>> opsets;
};

/// Refuses a model that has a defect.
[[nodiscard]] PlainModel plainFormOf(const Model& model);

/// Fills an empty `proto`.
void encodeModel(const PlainModel& plain, onnx::ModelProto& proto);

/// ONNX's text syntax, from which `Model::parse` reads back every value bit for bit, but for the
/// payload of a NaN.
[[nodiscard]] std::string printModel(const PlainModel& model);

[[nodiscard]] std::vector<Dim> dimsOf(const Shape& shape);

/// Whether a string attribute is really a type, as decoding spells one.
[[nodiscard]] bool isTypeAttribute(const DecodedNode& node, std::string_view name);

/// A subgraph may leave out the type of an input, which decoding notes as floats of any rank.
[[nodiscard]] DeclaredType statedTypeOf(const SourceValue& value, bool inSubgraph);

} // namespace graphspec
