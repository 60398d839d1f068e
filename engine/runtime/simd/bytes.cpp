#include "engine/runtime/simd/bytes.hpp"

#include "engine/runtime/simd/targets.hpp"

#define HWY_TARGET_INCLUDE "engine/runtime/simd/bytes.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include "engine/runtime/simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graphspec::runtime::simd::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToSigned<Floats> words;
/// One for each lane of floats.
constexpr hn::Rebind<uint8_t, Floats> laneBytes;
using Words = hn::Vec<decltype(words)>;

template <bool Partial, typename Tag>
HWY_INLINE auto loadAs(Tag tag, Chunk<Partial> chunk, const hn::TFromD<Tag>* row) {
  return Partial ? hn::LoadN(tag, row + chunk.index, chunk.count) : hn::LoadU(tag, row + chunk.index);
}

template <bool Partial, typename Tag>
HWY_INLINE void storeAs(Tag tag, Chunk<Partial> chunk, hn::Vec<Tag> value, hn::TFromD<Tag>* row) {
  if constexpr (Partial) {
    hn::StoreN(value, tag, row + chunk.index, chunk.count);
  } else {
    hn::StoreU(value, tag, row + chunk.index);
  }
}

/// NaN becomes the least value, because x86 gives its second operand when the two are unordered.
HWY_INLINE auto encoded(V steps, ByteCode code) {
  const auto zero = static_cast<float>(code.zeroPoint);
  const Words rounded = hn::NearestInt(hn::Min(hn::Max(steps, splat(-zero)), splat(UINT8_MAX - zero)));
  return hn::Xor(hn::DemoteTo(laneBytes, rounded + hn::Set(words, code.zeroPoint)),
                 hn::Set(laneBytes, code.flip));
}

HWY_FLATTEN std::pair<float, float> range(std::span<const float> x) {
  V least = splat(0);
  V greatest = splat(0);
  forEachChunk(std::ssize(x), [&](auto chunk) {
    least = hn::Min(chunk.load(x.data()), least);
    greatest = hn::Max(chunk.load(x.data()), greatest);
  });
  return {hn::ReduceMin(floats, least), hn::ReduceMax(floats, greatest)};
}

HWY_FLATTEN void quantize(std::span<const float> x, float scale, ByteCode code, uint8_t* y) {
  forEachChunk(std::ssize(x), [=](auto chunk) {
    storeAs(laneBytes, chunk, encoded(chunk.load(x.data()) / splat(scale), code), y);
  });
}

HWY_FLATTEN void dequantize(std::span<const uint8_t> x, float scale, ByteCode code, float* y) {
  forEachChunk(std::ssize(x), [=](auto chunk) {
    const Words value =
        hn::PromoteTo(words, hn::Xor(loadAs(laneBytes, chunk, x.data()), hn::Set(laneBytes, code.flip)));
    chunk.store(hn::ConvertTo(floats, value - hn::Set(words, code.zeroPoint)) * splat(scale), y);
  });
}

HWY_FLATTEN int32_t stage(std::span<const uint8_t> x, uint8_t flip, uint8_t* y, uint8_t* rest) {
  constexpr hn::ScalableTag<uint8_t> bytes;
  constexpr hn::ScalableTag<uint64_t> totals;
  auto total = hn::Zero(totals);
  const auto step = [&](auto chunk) {
    const auto value = hn::IfThenElseZero(hn::FirstN(bytes, chunk.count),
                                          hn::Xor(loadAs(bytes, chunk, x.data()), hn::Set(bytes, flip)));
    const auto half = rest == nullptr ? hn::Zero(bytes) : hn::ShiftRight<1>(value);
    total += hn::SumsOf8(value);
    storeAs(bytes, chunk, value - half, y);
    if (rest != nullptr) {
      storeAs(bytes, chunk, half, rest);
    }
  };
  constexpr int64_t width = hn::MaxLanes(bytes);
  int64_t index = 0;
  for (; index + width <= std::ssize(x); index += width) {
    step(Chunk<false>{index, width});
  }
  if (index < std::ssize(x)) {
    step(Chunk<true>{index, x.size() - static_cast<size_t>(index)});
  }
  return static_cast<int32_t>(hn::ReduceSum(totals, total));
}

template <typename Store> HWY_INLINE void forEachSum(RawSums row, const Store& store) {
  forEachChunk(row.length, [&](auto chunk) {
    const Words more = row.moreSums == nullptr ? hn::Zero(words) : loadAs(words, chunk, row.moreSums);
    store(chunk, loadAs(words, chunk, row.sums) + more + loadAs(words, chunk, row.offsets) -
                     hn::Set(words, row.rowSum) * loadAs(words, chunk, row.zeroPoints));
  });
}

HWY_FLATTEN void toIntegers(const RawSums& row, int32_t* y) {
  forEachSum(row, [=](auto chunk, Words sum) { storeAs(words, chunk, sum, y); });
}

HWY_FLATTEN void toFloats(const RawSums& row, float* y) {
  forEachSum(row, [=](auto chunk, Words sum) { chunk.store(hn::ConvertTo(floats, sum), y); });
}

HWY_FLATTEN void toBytes(const RawSums& row, const float* ratios, ByteCode code, uint8_t* y) {
  forEachSum(row, [=](auto chunk, Words sum) {
    storeAs(laneBytes, chunk, encoded(hn::ConvertTo(floats, sum) * chunk.load(ratios), code), y);
  });
}

ByteKernels byteRows() {
  return {.range = range,
          .quantize = quantize,
          .dequantize = dequantize,
          .stage = stage,
          .toIntegers = toIntegers,
          .toFloats = toFloats,
          .toBytes = toBytes};
}

} // namespace
} // namespace graphspec::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphspec::runtime::simd {

HWY_EXPORT(byteRows);

const ByteKernels& byteKernels() {
  static const ByteKernels chosen = (limitTargets(), HWY_DYNAMIC_DISPATCH(byteRows)());
  return chosen;
}

} // namespace graphspec::runtime::simd
#endif
