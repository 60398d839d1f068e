#include "engine/ir/subgraph.hpp"
#include "runner/engines/engines.hpp"
#include "runner/spec/registry.hpp"
#include "runner/spec/settings.hpp"

namespace graphspec::runner {
namespace {

class OurSession : public Compiled {
public:
  explicit OurSession(Session session) : session_(std::move(session)) {}

  const Graph& graph() override { return session_.graph(); }
  NamedArrays run(const NamedArrays& inputs) override { return session_.run(inputs); }
  void restart() override { session_.restart(); }
  [[nodiscard]] NamedArrays weights() const override { return session_.weights(); }
  [[nodiscard]] std::optional<int64_t> arenaBytes() const override { return session_.arenaBytes(); }

private:
  Session session_;
};

class OurGraph : public Compiled {
public:
  explicit OurGraph(Graph graph) : graph_(std::move(graph)) {}

  const Graph& graph() override { return graph_; }
  NamedArrays run(const NamedArrays&) override { failInternally("a case that only compiles was run"); }

private:
  Graph graph_;
};

class OurEngine : public Engine {
public:
  [[nodiscard]] std::unique_ptr<Compiled> compile(const Case& testCase,
                                                  PassObserver afterPass) const override {
    SessionConfig config = testCase.config;
    if (afterPass) {
      config.afterPass = [ours = std::move(afterPass), theirs = config.afterPass](const PassRun& run,
                                                                                  const Graph& graph) {
        if (theirs) {
          theirs(run, graph);
        }
        ours(run, graph);
      };
    }
    if (testCase.runs) {
      return std::make_unique<OurSession>(Session(testCase.model(), config));
    }
    return std::make_unique<OurGraph>(graphspec::compile(testCase.model(), config));
  }

  [[nodiscard]] std::unique_ptr<Compiled> compileAfresh(const Case& testCase) const override {
    return std::make_unique<OurSession>(Session(testCase.source->origin.load(), testCase.config));
  }

  [[nodiscard]] std::vector<Described> passes(const ExternalTools&) const override {
    return registry().passes();
  }

  [[nodiscard]] std::vector<PassRun> profile(const Case& testCase) const override {
    std::vector<PassRun> runs;
    SessionConfig config = testCase.config;
    config.afterPass = [&](const PassRun& run, const Graph&) { runs.push_back(run); };
    std::ignore = graphspec::compile(testCase.model(), config);
    return runs;
  }

  void checkSwitch(const Value& name, const ExternalTools&) const override { runner::checkSwitch(name); }

  bool switchOff(Case& testCase, const Value& name) const override {
    return runner::switchOff(testCase.config.options, name.string());
  }
};

bool containsNll(const Graph& graph) {
  return std::ranges::any_of(withSubgraphs(graph), [](const Graph* scope) {
    return std::ranges::any_of(scope->ops(), [&](OpId id) { return (*scope)[id].is("Nll"); });
  });
}

} // namespace

const Engine& graphspecEngine() {
  static const OurEngine engine;
  return engine;
}

SessionConfig referenceConfig(const SessionConfig& config, const Bindings& bindings) {
  // The reference applies `softmax_nll_grad` where the case does, which options and annotations decide.
  const auto annotate = [annotate = config.training ? config.annotate : nullptr](Graph& graph) {
    if (annotate && containsNll(graph)) {
      annotate(graph);
    }
  };
  return {.bindings = bindings,
          .options = {.patterns = config.options.patterns,
                      .accumulation = config.options.accumulation,
                      .replicas = config.options.replicas,
                      .switches = config.options.switches},
          .dataflow = config.dataflow,
          .training = config.training,
          .annotate = annotate,
          .registry = config.registry};
}

std::unique_ptr<Compiled> interpretModel(const Case& testCase, const Model& model, const Bindings& bindings) {
  return std::make_unique<OurSession>(Session::reference(model, referenceConfig(testCase.config, bindings)));
}

} // namespace graphspec::runner
