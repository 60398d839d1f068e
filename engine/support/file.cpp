#include "engine/support/file.hpp"

#include "engine/support/error.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <filesystem>
#include <system_error>

namespace graphspec {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void failWithErrno(std::string_view action, const std::string& path) {
  fail("cannot {} {}: {}", action, path, std::generic_category().message(errno));
}

class Descriptor {
public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) {
      close(number_);
    }
  }

  [[nodiscard]] int number() const { return number_; }

private:
  int number_;
};

/// Without O_NONBLOCK, opening a named pipe would wait for a writer.
constexpr int readFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;

size_t regularFileSize(const Descriptor& file, const std::string& path) {
  struct stat status{};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) {
    failWithErrno("read", path);
  }
  if (!S_ISREG(status.st_mode)) {
    fail("cannot read {}: not a regular file", path);
  }
  return static_cast<size_t>(status.st_size);
}

bool writeAll(int file, std::string_view contents) {
  while (!contents.empty()) {
    const ssize_t written = write(file, contents.data(), contents.size());
    if (written < 0) {
      return false;
    }
    contents.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

/// The next contents of a file, hidden beside it. Writers take turns by locking the draft, and one
/// that a killed writer left is taken over by the next.
class FileDraft {
public:
  explicit FileDraft(std::string target) : target_(std::move(target)), path_(target_) {
    std::error_code ignored; // Opening the file reports any trouble with its folder.
    fs::create_directories(path_.parent_path(), ignored);
    path_.replace_filename(fmt::format(".{}.draft", path_.filename().string()));
    while (!lock()) {
    }
  }
  FileDraft(const FileDraft&) = delete;
  FileDraft& operator=(const FileDraft&) = delete;
  ~FileDraft() {
    if (!published_) {
      unlink(path_.c_str());
    }
  }

  void publish(std::string_view contents) {
    const int draft = file_->number();
    if (struct stat old{}; stat(target_.c_str(), &old) == 0 && S_ISREG(old.st_mode)) {
      // A private file stays private, and the next writer can still take the draft over.
      fchmod(draft, (old.st_mode & ACCESSPERMS) | S_IWUSR);
    }
    published_ = ftruncate(draft, 0) == 0 && writeAll(draft, contents) && fdatasync(draft) == 0 &&
                 rename(path_.c_str(), target_.c_str()) == 0;
    if (!published_) {
      failWithErrno("write", target_);
    }
  }

private:
  /// False if the writer before us has renamed or removed the draft that we waited for.
  bool lock() {
    file_.emplace(open(path_.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666));
    struct stat locked{};
    if (file_->number() < 0 || TEMP_FAILURE_RETRY(flock(file_->number(), LOCK_EX)) != 0 ||
        fstat(file_->number(), &locked) != 0) {
      failWithErrno("write", target_);
    }
    struct stat named{};
    return lstat(path_.c_str(), &named) == 0 && named.st_ino == locked.st_ino;
  }

  std::string target_;
  fs::path path_;
  std::optional<Descriptor> file_;
  bool published_ = false;
};

/// Standard output or error, if the path is a link to it, as /dev/stdout is.
std::optional<int> standardStreamAt(const std::string& path) {
  struct stat named{};
  if (std::error_code ignored; fs::is_symlink(path, ignored) && stat(path.c_str(), &named) == 0) {
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
      if (struct stat opened{};
          fstat(stream, &opened) == 0 && opened.st_dev == named.st_dev && opened.st_ino == named.st_ino) {
        return stream;
      }
    }
  }
  return std::nullopt;
}

} // namespace

bool hasExtension(std::string_view path, std::string_view extension) {
  return std::ranges::equal(path.substr(path.size() - std::min(path.size(), extension.size())), extension, {},
                            [](unsigned char letter) { return std::tolower(letter); });
}

bool isStream(const std::string& path) {
  std::error_code ignored;
  return standardStreamAt(path) || fs::is_other(fs::status(path, ignored));
}

std::string readFile(const std::string& path) { return std::string(MappedFile(path).bytes()); }

void writeFile(const std::string& path, std::string_view contents) {
  if (isStream(path)) {
    const std::optional<int> stream = standardStreamAt(path);
    const Descriptor device(stream ? fcntl(*stream, F_DUPFD_CLOEXEC, 0)
                                   : open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (device.number() < 0 || !writeAll(device.number(), contents)) {
      failWithErrno("write", path);
    }
    return;
  }
  FileDraft(path).publish(contents);
}

void updateFile(const std::string& path, const std::function<std::optional<std::string>()>& revise) {
  FileDraft draft(path);
  if (const std::optional<std::string> contents = revise()) {
    draft.publish(*contents);
  } else if (unlink(path.c_str()) != 0 && errno != ENOENT) {
    failWithErrno("remove", path);
  }
}

MappedFile::MappedFile(const std::string& path) {
  const Descriptor file(open(path.c_str(), readFlags));
  size_ = regularFileSize(file, path);
  if (size_ > 0) {
    data_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.number(), 0);
    if (data_ == MAP_FAILED) {
      failWithErrno("read", path);
    }
  }
}

MappedFile::~MappedFile() {
  if (size_ > 0) {
    munmap(data_, size_);
  }
}

} // namespace graphspec
