#pragma once

#include "runner/spec/case.hpp"

namespace graphspec::runner {

/// A case as an engine compiled it. It needs the case to stay.
class Compiled {
public:
  virtual ~Compiled() = default;

  /// What expectations look at. It may be made only when it is first asked for.
  [[nodiscard]] virtual const Graph& graph() = 0;
  /// Runs one step and returns the anchors.
  virtual NamedArrays run(const NamedArrays& inputs) = 0;
  /// Undoes the effect of earlier runs on weights, optimizer state and random numbers.
  virtual void restart() {}
  /// The model that an ONNX-to-ONNX optimiser wrote. Null for any other engine.
  [[nodiscard]] virtual const Model* getRewrittenModel() const { return nullptr; }
  /// As training has left them.
  [[nodiscard]] virtual NamedArrays weights() const { return {}; }
  /// As `Session` gives it. Other engines do not tell.
  [[nodiscard]] virtual std::optional<int64_t> arenaBytes() const { return std::nullopt; }
};

/// A compiler under test. Its refusals are `Error`s; a fault in how it is set up is a `SpecError`.
class Engine {
public:
  virtual ~Engine() = default;

  /// Prepares to run too, if the case runs. Only our engine has graphs to show to `afterPass`.
  [[nodiscard]] virtual std::unique_ptr<Compiled> compile(const Case& testCase,
                                                          PassObserver afterPass) const = 0;
  /// The same from the model's bytes, as a user of the engine would start.
  [[nodiscard]] virtual std::unique_ptr<Compiled> compileAfresh(const Case& testCase) const {
    return compile(testCase, nullptr);
  }

  /// In the order that they first run.
  [[nodiscard]] virtual std::vector<Described> passes(const ExternalTools& tools) const = 0;
  /// Those of them that `profile` tells of.
  [[nodiscard]] virtual std::vector<std::string_view> timedPasses(const ExternalTools& tools) const;
  /// Compiles, and tells what each run of a pass did.
  [[nodiscard]] virtual std::vector<PassRun> profile(const Case& testCase) const = 0;

  /// Refuses a name that `fails_without` cannot have.
  virtual void checkSwitch(const Value& name, const ExternalTools& tools) const = 0;
  /// Takes a name that was checked. False if it was off already.
  virtual bool switchOff(Case& testCase, const Value& name) const = 0;
};

[[nodiscard]] const Engine& engineOf(EngineKind kind);
[[nodiscard]] inline const Engine& engineOf(const Case& testCase) { return engineOf(testCase.engine.kind); }

/// `model`, which is the case's or one made from it, on the case's reference with nothing optimised.
[[nodiscard]] std::unique_ptr<Compiled> compileUnoptimised(const Case& testCase, const Model& model,
                                                           const Bindings& bindings);

} // namespace graphspec::runner
