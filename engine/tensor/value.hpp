#pragma once

#include "engine/tensor/array.hpp"

// The arrays that are not tensors. None has elements of its own.
namespace graphspec {

/// What stands for a dynamic tensor while a program runs: `Array::allocate` makes an empty box of
/// the dynamic type, and `assign` puts any value into it.
[[nodiscard]] Array emptyBox();
/// What a box holds. Any other array is its own contents.
[[nodiscard]] Array contentsOf(const Array& array);
/// Makes the box hold `value`, or its contents; no array empties it.
void fillBox(const Array& box, const Array& value);
/// `value` as a program takes it for a tensor of that type: boxed if the type is dynamic.
[[nodiscard]] Array passedAs(const TensorType& type, const Array& value);

/// An optional without an element. One with an element is just that element.
[[nodiscard]] Array nothing();

/// Refuses an entry that is not a tensor of `dtype`.
[[nodiscard]] Array makeSequence(DType dtype, std::span<const Array> entries);
/// Refuses an array that is not a sequence.
[[nodiscard]] std::span<const Array> entriesOf(const Array& sequence);
/// These leave `sequence` as it is, yet take amortised constant time at either end. `position` is in range.
[[nodiscard]] Array inserted(const Array& sequence, size_t position, const Array& entry);
[[nodiscard]] Array erased(const Array& sequence, size_t position);

/// For whoever stores only tensors: a sequence `s` gives way to its entries `s[0]`, `s[1]`, ...
[[nodiscard]] NamedArrays withEntriesApart(const NamedArrays& arrays);

/// Refuses an array that is not a tensor. `role` names it in the message.
Array requireTensor(const Array& array, std::string_view role);

} // namespace graphspec
