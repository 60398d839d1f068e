#include "engine/session/step.hpp"

#include "engine/ops/join.hpp"
#include "engine/session/replicas.hpp"
#include "engine/support/suggest.hpp"
#include "engine/tensor/value.hpp"

#include <ranges>

namespace graphspec {
namespace {

constexpr int64_t maxBatchesPerStep = int64_t{1} << 24;

TensorType withBatchAxis(TensorType type, int64_t batches) {
  type.shape.insert(type.shape.begin(), batches);
  return type;
}

template <typename T> void addTo(const Array& total, const Array& term) {
  const Array widened = term.cast(dtypeOf<T>);
  std::ranges::transform(total.span<T>(), widened.span<T>(), total.span<T>().begin(), std::plus{});
}

/// Room for the batches that an anchor needs to keep.
Stream streamFor(const Anchor& anchor, const TensorType& type, int64_t batches, Recycler& recycler) {
  const int64_t period = anchor.kind == AnchorKind::Final   ? batches
                         : anchor.kind == AnchorKind::Every ? anchor.period
                                                            : 1;
  if (type.isDynamic()) {
    Stream stream{.period = period, .boxes = std::vector<Array>(static_cast<size_t>(batches / period))};
    std::ranges::generate(stream.boxes, emptyBox);
    return stream;
  }
  return {.data = recycler.allocate(withBatchAxis(type, batches / period)), .period = period};
}

/// The batches of a dynamic anchor, which must have turned out alike.
Stream stacked(const Anchor& anchor, const Stream& stream) {
  auto values = stream.boxes | std::views::transform(contentsOf) | std::ranges::to<std::vector>();
  try {
    return {.data = ops::stack(values, 0), .period = stream.period};
  } catch (const Error& error) {
    fail("the batches of anchor '{}': {}", anchor.tensor, error.what());
  }
}

Array resultOf(const Anchor& anchor, const Stream& stream, int64_t batches) {
  if (batches == 1 || anchor.kind == AnchorKind::Final) {
    return contentsOf(stream.at(0));
  }
  if (!stream.data) {
    return resultOf(anchor, stacked(anchor, stream), batches);
  }
  if (anchor.kind != AnchorKind::Sum) {
    return stream.data;
  }
  // The sum is kept wide, so that small terms are not rounded away.
  const DType dtype = stream.data.dtype();
  const Array total =
      Array::zeros({.dtype = isFloat(dtype) ? DType::Double : DType::UInt64, .shape = stream.at(0).shape()});
  for (int64_t batch = 0; batch < batches; ++batch) {
    (isFloat(dtype) ? addTo<double> : addTo<uint64_t>)(total, stream.at(batch));
  }
  return total.cast(dtype);
}

} // namespace

void checkBatchCount(const SessionConfig& config) {
  int64_t room = maxBatchesPerStep;
  for (const int64_t count :
       {config.dataflow.batchesPerStep, config.options.accumulation, config.options.replicas}) {
    if (count < 1 || count > room) {
      fail("batches_per_step, accumulation and replicas must be positive, and their product at most {}",
           maxBatchesPerStep);
    }
    room /= count;
  }
}

void checkStep(const SessionConfig& config) {
  checkBatchCount(config);
  if (config.threads < 1) {
    fail("threads is {}, but must be at least 1", config.threads);
  }
  for (const Anchor& anchor : config.dataflow.anchors.value_or(std::vector<Anchor>())) {
    if (anchor.kind == AnchorKind::Every &&
        (anchor.period < 1 || config.batchesPerRun() % anchor.period != 0)) {
      fail("anchor '{}' has every = {}, which does not divide the {} batches of a step", anchor.tensor,
           anchor.period, config.batchesPerRun());
    }
  }
}

Step::Step(const Graph& graph, const SessionConfig& config)
    : graph_(graph), batches_(config.batchesPerRun()),
      batchesPerUpdate_(batches_ / config.dataflow.batchesPerStep), collective_(config.collective),
      inputs_(graph.tensors(TensorKind::Input)), recyclers_(graph.anchors().size()) {
  std::map<std::string_view, const Anchor*> asked;
  if (config.dataflow.anchors) {
    for (const Anchor& anchor : *config.dataflow.anchors) {
      asked[anchor.tensor] = &anchor;
    }
  }
  for (const TensorId id : graph.anchors()) {
    const auto anchor = asked.find(graph[id].name);
    anchors_.push_back(anchor == asked.end() ? Anchor{.tensor = graph[id].name} : *anchor->second);
    if (const TensorType& type = graph[id].type;
        anchors_.back().kind == AnchorKind::Sum && !type.isDynamic() && !isNative(type.dtype)) {
      fail("anchor '{}' is {}, which cannot be summed", graph[id].name, toString(type));
    }
  }
}

std::vector<Array> Step::checkedInputs(const NamedArrays& inputs) const {
  for (const auto& [name, array] : inputs) {
    if (const TensorId id = graph_.findTensor(name);
        id == TensorId::None || graph_[id].kind != TensorKind::Input) {
      auto known =
          inputs_ |
          std::views::transform([&](TensorId input) { return std::string_view(graph_[input].name); }) |
          std::ranges::to<std::vector<std::string_view>>();
      fail("the program has no input '{}'{}", name, suggestion(name, known));
    }
  }
  std::vector<Array> arrays;
  for (const TensorId id : inputs_) {
    const Tensor& input = graph_[id];
    const auto given = inputs.find(input.name);
    if (given == inputs.end() || !given->second) {
      fail("input '{}' has no data", input.name);
    }
    const Array& array = arrays.emplace_back(passedAs(input.type, given->second));
    if (batches_ > 1 && input.type.isDynamic()) {
      fail("input '{}' is a sequence or an optional, so a step can have only one batch", input.name);
    }
    if (batches_ == 1 && array.type() != input.type) {
      fail("input '{}' is {}, but its data is {}", input.name, toString(input.type), toString(array.type()));
    }
    if (batches_ > 1 && array.type() != withBatchAxis(input.type, batches_)) {
      fail("a step takes {} batches of input '{}', as {}, but its data is {}", batches_, input.name,
           toString(withBatchAxis(input.type, batches_)), toString(array.type()));
    }
    for (int64_t batch = 0; input.value && batch < batches_; ++batch) {
      if ((batches_ > 1 ? array.at(batch) : array) != input.value) {
        fail("input '{}' decides a shape, so it must keep the value that the model was compiled for",
             input.name);
      }
    }
  }
  return arrays;
}

NamedArrays Step::run(Program& program, const NamedArrays& inputs, uint64_t& batchIndex) {
  std::vector<Stream> data;
  for (const Array& array : checkedInputs(inputs)) {
    data.push_back(
        array.type().isDynamic()
            ? Stream{.boxes = {array}}
            : Stream{.data = batches_ > 1 ? array : array.reshaped(withBatchAxis(array.type(), 1).shape)});
  }
  std::vector<Stream> streams;
  streams.reserve(anchors_.size());
  for (size_t index = 0; index < anchors_.size(); ++index) {
    streams.push_back(
        streamFor(anchors_[index], graph_[graph_.anchors()[index]].type, batches_, recyclers_[index]));
  }
  const BatchRun batches{.inputs = data,
                         .anchors = streams,
                         .firstIndex = batchIndex,
                         .count = batches_,
                         .batchesPerUpdate = batchesPerUpdate_};
  if (collective_ == nullptr) {
    program.runAll(batches);
  } else {
    runShare(program, batches, *collective_);
  }
  batchIndex += static_cast<uint64_t>(batches_);

  NamedArrays results;
  for (size_t index = 0; index < anchors_.size(); ++index) {
    results[anchors_[index].tensor] = resultOf(anchors_[index], streams[index], batches_);
  }
  return results;
}

} // namespace graphspec
