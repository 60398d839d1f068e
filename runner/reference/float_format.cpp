#include "runner/reference/float_format.hpp"

#include "engine/tensor/value.hpp"

namespace graphspec::runner {

double findMaxMagnitude(const Array& array) {
  double maxMagnitude = 0;
  if (array.type().kind == ValueKind::Sequence) {
    for (const Array& entry : entriesOf(array)) {
      maxMagnitude = std::max(maxMagnitude, findMaxMagnitude(entry));
    }
  } else if (array.type().isTensor() && isFloat(nativeType(array.dtype()))) {
    for (const double value : array.toDoubles()) {
      maxMagnitude = std::isfinite(value) ? std::max(maxMagnitude, std::abs(value)) : maxMagnitude;
    }
  }
  return maxMagnitude;
}

} // namespace graphspec::runner
