#include "runner/commands/checkpoint_file.hpp"

#include "engine/support/file.hpp"
#include "engine/tensor/npy.hpp"
#include "runner/diagnostics/text.hpp"

#include <cstring>

namespace graphspec::runner {
namespace {

constexpr std::string_view magic = "graphspec checkpoint ";
constexpr std::string_view version = "1";

void putNumber(std::string& bytes, uint64_t number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void putString(std::string& bytes, std::string_view text) {
  putNumber(bytes, text.size());
  bytes += text;
}

class Reader {
public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  Checkpoint read() {
    if (!rest_.starts_with(magic)) {
      fail("not a checkpoint");
    }
    take(magic.size());
    if (const std::string_view found = trim(take(rest_.find('\n') + 1)); found != version) {
      fail("the checkpoint has format {:?}, but this version reads only format {}", found.substr(0, 8),
           version);
    }
    Checkpoint checkpoint{.batches = number()};
    for (uint64_t left = number(); left > 0; --left) {
      const std::string name(take(number()));
      const DType dtype = dtypeFromOnnx(static_cast<int64_t>(number()));
      checkpoint.tensors[name] = decodeNpy(take(number())).cast(dtype);
    }
    if (!rest_.empty()) {
      fail("there is more after the checkpoint's end");
    }
    return checkpoint;
  }

private:
  std::string_view take(uint64_t count) {
    if (count > rest_.size()) {
      fail("the checkpoint is cut short");
    }
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  uint64_t number() {
    uint64_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  std::string_view rest_;
};

} // namespace

void saveCheckpoint(const std::string& path, const Checkpoint& checkpoint) {
  std::string bytes = fmt::format("{}{}\n", magic, version);
  putNumber(bytes, checkpoint.batches);
  putNumber(bytes, checkpoint.tensors.size());
  for (const auto& [name, array] : checkpoint.tensors) {
    putString(bytes, name);
    putNumber(bytes, std::to_underlying(array.dtype()));
    putString(bytes, encodeNpy(array));
  }
  writeFile(path, bytes);
}

Checkpoint loadCheckpoint(const std::string& path) {
  const MappedFile file(path);
  try {
    return Reader(file.bytes()).read();
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

} // namespace graphspec::runner
