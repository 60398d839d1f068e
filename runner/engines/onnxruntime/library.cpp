#include "runner/engines/onnxruntime/library.hpp"

#include "runner/diagnostics/text.hpp"
#include "runner/spec/engine_version.hpp"
#include "runner/spec/onnxruntime_loader.hpp"

#include <fmt/ranges.h>

#include <chrono>
#include <set>

namespace graphspec::runner::ort {
namespace {

/// Of 1.18, the first release in which a session's settings can name optimizers to leave out.
constexpr uint32_t oldestApi = 18;

/// No call reports on transformers, but the log has a line for each as it ends.
class LogReader {
public:
  explicit LogReader(std::vector<PassRun>* runs) : runs_(runs) { current = this; }
  LogReader(const LogReader&) = delete;
  LogReader& operator=(const LogReader&) = delete;
  ~LogReader() { current = nullptr; }

  static void take(void*, OrtLoggingLevel, const char*, const char*, const char*, const char* message) {
    if (current != nullptr && current->runs_ != nullptr) {
      current->read(message);
    }
  }

private:
  using Clock = std::chrono::steady_clock;

  /// "GraphTransformer NAME modified: 1 with status: OK"
  void read(std::string_view message) {
    static thread_local std::set<std::string, std::less<>> names;
    const std::vector<std::string_view> words = split(message, ' ');
    if (words.size() > 3 && words[0] == "GraphTransformer" && words[2] == "modified:") {
      const std::chrono::duration<double> elapsed = Clock::now() - start_;
      runs_->push_back(
          {.pass = *names.emplace(words[1]).first, .seconds = elapsed.count(), .changed = words[3] == "1"});
      start_ = Clock::now();
    } else if (runs_->empty()) {
      start_ = Clock::now();
    }
  }

  static inline thread_local LogReader* current = nullptr;
  std::vector<PassRun>* runs_;
  Clock::time_point start_ = Clock::now();
};

/// The first release with ORT_ENABLE_LAYOUT is 1.23.
constexpr int64_t firstMinorWithLayoutLevel = 23;

GraphOptimizationLevel levelNamed(std::string_view level) {
  return level == "none"       ? ORT_DISABLE_ALL
         : level == "basic"    ? ORT_ENABLE_BASIC
         : level == "extended" ? ORT_ENABLE_EXTENDED
         : level == "layout"   ? ORT_ENABLE_LAYOUT
                               : ORT_ENABLE_ALL;
}

bool hasMinorVersion(const ExternalTools& tools, int64_t minor) {
  const List& version = getEngineVersion(EngineKind::OnnxRuntime, tools).list();
  return std::pair(version[0].integer(), version[1].integer()) >= std::pair(int64_t{1}, minor);
}

Ort::Env makeEnvironment(const ExternalTools& tools) {
  const OrtApiBase& base = loadOnnxRuntime(tools);
  try {
    // Asked for an API that it lacks, the library would print a complaint of its own.
    if (!hasMinorVersion(tools, oldestApi)) {
      fail("{} is version {}, but 1.{} or later is needed", tools.ortLibrary, base.GetVersionString(),
           oldestApi);
    }
    Ort::InitApi(base.GetApi(oldestApi));
    return calling([] { return Ort::Env(ORT_LOGGING_LEVEL_FATAL, "graphspec", LogReader::take, nullptr); });
  } catch (const Error& error) {
    throwOnnxRuntimeUnavailable(error.what());
  }
}

/// Returns the word after `prefix` in `message`, without trailing punctuation.
std::string_view findWordAfter(std::string_view message, std::string_view prefix) {
  const size_t start = message.find(prefix);
  const std::string_view word =
      start == std::string_view::npos ? "" : trim(split(message.substr(start + prefix.size()), ' ')[0]);
  return word.substr(0, word.find_last_not_of(".,") + 1);
}

/// The library's messages for these two errors consist mostly of C++ signatures.
void checkForVersionError(std::string_view message) {
  if (const std::string_view maxOpset = findWordAfter(message, " is till opset "); !maxOpset.empty()) {
    fail("ONNX Runtime {} does not support opset {} of domain {}; the newest that it supports is {}",
         getLoadedOnnxRuntimeVersion(), findWordAfter(message, "versions. Opset "),
         findWordAfter(message, "support for domain "), maxOpset);
  }
  if (const std::string_view maxIr = findWordAfter(message, "max supported IR version: "); !maxIr.empty()) {
    fail("ONNX Runtime {} does not support IR version {}; the newest that it supports is {}",
         getLoadedOnnxRuntimeVersion(), findWordAfter(message, "Unsupported model IR version: "), maxIr);
  }
}

} // namespace

Library::Library(const ExternalTools& tools)
    : env_(makeEnvironment(tools)), hasLayoutLevel_(hasMinorVersion(tools, firstMinorWithLayoutLevel)) {}

const Library& Library::get(const ExternalTools& tools) {
  // Never destroyed: the library's own statics may go first.
  static const auto* library = new Library(tools);
  return *library;
}

Ort::Session Library::open(const Source& source, const Settings& settings) const {
  if (settings.level == "layout" && !hasLayoutLevel_) {
    invalid({}, R"(level "layout" needs ONNX Runtime 1.{} or later, but the library is {})",
            firstMinorWithLayoutLevel, getLoadedOnnxRuntimeVersion());
  }
  return calling([&] {
    Ort::SessionOptions options;
    options.SetGraphOptimizationLevel(levelNamed(settings.level));
    options.SetIntraOpNumThreads(settings.threads);
    options.SetLogSeverityLevel(settings.runs != nullptr ? ORT_LOGGING_LEVEL_INFO : ORT_LOGGING_LEVEL_FATAL);
    if (!settings.disabled.empty()) {
      // Its header says commas.
      options.AddConfigEntry("optimization.disable_specified_optimizers",
                             fmt::to_string(fmt::join(settings.disabled, ";")).c_str());
    }
    if (!settings.saveAs.empty()) {
      options.SetOptimizedModelFilePath(settings.saveAs.c_str());
      // It would otherwise refer to the source's external data, which lies in another folder.
      options.AddConfigEntry("session.optimized_model_external_initializers_file_name", "weights");
    }
    const LogReader reader(settings.runs);
    try {
      return source.path.empty() ? Ort::Session(env_, source.bytes.data(), source.bytes.size(), options)
                                 : Ort::Session(env_, source.path.c_str(), options);
    } catch (const Ort::Exception& error) {
      checkForVersionError(error.what());
      throw;
    }
  });
}

} // namespace graphspec::runner::ort
