#include "engine/support/error.hpp"
#include "engine/tensor/npy.hpp"

#include <catch2/catch_test_macros.hpp>

namespace graphspec {

namespace {

std::string npyFile(char version, const std::string& header, std::string_view data) {
  std::string bytes = std::string("\x93NUMPY") + version + '\0' + static_cast<char>(header.size());
  return bytes.append(version == 1 ? 1 : 3, '\0').append(header).append(data);
}

} // namespace

TEST_CASE(".npy files are read in any order and version") {
  const std::string header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n";
  const std::string data("\0\1\0\4\0\2\0\5\0\3\1\0", 12);
  const Array expected = Array::of<int16_t>({2, 3}, {1, 2, 3, 4, 5, 256});
  CHECK(decodeNpy(npyFile(1, header, data)) == expected);
  CHECK(decodeNpy(npyFile(3, header, data)) == expected);
  CHECK(decodeNpy(encodeNpy(expected)) == expected);
  const std::string whole = npyFile(2, header, data);
  for (size_t size = 0; size < whole.size(); ++size) {
    CHECK_THROWS_AS(decodeNpy(whole.substr(0, size)), Error);
  }
  CHECK_THROWS_AS(decodeNpy(npyFile(1, "{'descr': '|O', 'fortran_order': False, 'shape': ()}", "")), Error);
}

} // namespace graphspec
