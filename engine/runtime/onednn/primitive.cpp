#include "engine/runtime/onednn/primitive.hpp"

namespace graphspec::runtime::onednn {
namespace {

struct PackedWeights {
  struct Entry {
    Layout layout;
    Format format;
    View packed;
  };
  /// By buffer and offset.
  std::map<std::pair<BufferId, int64_t>, std::vector<Entry>> entries;
};

dnnl::memory::data_type dataTypeOf(DType dtype) {
  using enum dnnl::memory::data_type;
  switch (dtype) {
  case DType::Float: return f32;
  case DType::Int32: return s32;
  case DType::Int8: return s8;
  case DType::UInt8: return u8;
  default: failInternally("oneDNN is not given {}", toString(dtype));
  }
}

int64_t floatsIn(const Format& format) {
  return static_cast<int64_t>((format.get_size() + 3) / sizeof(float));
}

} // namespace

const dnnl::engine& cpu() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

dnnl::primitive_attr plannedScratch() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

Format formatOf(const Layout& layout, DType dtype) {
  return {layout.shape, dataTypeOf(dtype), layout.strides};
}

Format anyFormat(const Shape& shape, DType dtype) {
  return {shape, dataTypeOf(dtype), dnnl::memory::format_tag::any};
}

bool isFast(const dnnl::primitive_desc_base& description) {
  return description && !std::string_view(description.impl_info_str()).starts_with("ref");
}

void emitPrimitive(StepBuilder& steps, const dnnl::primitive_desc_base& description,
                   std::vector<Argument> arguments) {
  if (const Format scratch = description.scratchpad_desc(); scratch.get_size() > 0) {
    arguments.push_back({DNNL_ARG_SCRATCHPAD, scratchFor(steps, scratch)});
  }
  std::vector<View> operands;
  std::vector<dnnl::memory> memories;
  std::vector<dnnl_exec_arg_t> bound;
  for (const auto& [role, view] : arguments) {
    if (view) {
      operands.push_back(view);
      memories.emplace_back(description.query_md(dnnl::query::exec_arg_md, role), cpu(), nullptr);
      bound.push_back({role, memories.back().get()});
    }
  }
  steps.emit(operands, [primitive = dnnl::primitive(description.get()), stream = dnnl::stream(cpu()),
                        memories = std::move(memories), bound = std::move(bound)](const Call& call) {
    for (size_t index = 0; index < memories.size(); ++index) {
      memories[index].set_data_handle(call.operands[index]);
    }
    const auto count = static_cast<int>(bound.size());
    ensure(dnnl_primitive_execute(primitive.get(), stream.get(), count, bound.data()) == dnnl_success,
           "oneDNN runs a primitive that it made");
  });
}

View scratchFor(StepBuilder& steps, const Format& format) { return steps.scratch(floatsIn(format)); }

void emitReorder(StepBuilder& steps, const View& from, const Format& fromFormat, const View& to,
                 const Format& toFormat) {
  const dnnl::reorder::primitive_desc reorder(cpu(), fromFormat, cpu(), toFormat, plannedScratch());
  emitPrimitive(steps, reorder, {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

View packWeights(StepBuilder& steps, const View& weights, const Format& format) {
  const Format given = formatOf(weights.layout, weights.dtype);
  if (given == format) {
    return weights;
  }
  const std::byte* data = steps.constantData(weights);
  if (data == nullptr) {
    View packed = scratchFor(steps, format);
    emitReorder(steps, weights, given, packed, format);
    return packed;
  }

  auto& entries = steps.shared<PackedWeights>().entries[{weights.buffer, weights.layout.offset}];
  for (const PackedWeights::Entry& entry : entries) {
    if (entry.layout == weights.layout && entry.format == format) {
      return entry.packed;
    }
  }
  const Array packed = Array::allocate({.shape = {floatsIn(format)}});
  dnnl::memory from(given, cpu(), const_cast<std::byte*>(data));
  dnnl::memory to(format, cpu(), packed.data());
  dnnl::reorder(from, to).execute(dnnl::stream(cpu()), from, to);
  return entries.emplace_back(weights.layout, format, steps.constant(packed)).packed;
}

} // namespace graphspec::runtime::onednn
