#pragma once

#include "engine/passes/pipeline.hpp"

namespace graphspec::passes {

/// Every optional rewrite of one pass or pattern goes through its gate, which honours `exclude`,
/// the switches of single rules and `mayRewrite`, and passes remarks on.
class Gate {
public:
  struct Owner {
    std::string_view pass;
    /// The pattern, or the pass again.
    std::string_view name;
    std::span<const Described> rules;
    /// What is switched off runs only for its remarks, and its gate lets nothing through.
    bool isOn = true;
  };

  Gate(const PassSettings& settings, const Graph& graph, const Owner& owner)
      : settings_(&settings), graph_(&graph), owner_(owner) {}

  /// Calls `change`, which makes one rewrite by a declared rule, unless that is not allowed.
  /// Returns whether it did. The subject is an `Op` or a `Tensor`.
  template <typename Subject, typename Change>
  bool apply(std::string_view rule, const Subject& subject, const Change& change) {
    rule = declared(rule);
    if (!allows(rule, subject)) {
      ++vetoed_;
      return false;
    }
    report(Remark::Kind::Applying, rule, subject.name);
    change();
    ++applied_;
    report(Remark::Kind::Applied, rule, subject.name);
    return true;
  }

  /// Says why the op stays as it is. Nothing is formatted unless someone listens.
  template <typename... Args>
  void refuse(const Op& op, fmt::format_string<Args...> format, Args&&... arguments) const {
    if (wantsRemarks()) {
      report(Remark::Kind::Refused, owner_.name, op.name,
             fmt::format(format, std::forward<Args>(arguments)...));
    }
  }

  /// Whether the op's annotations keep this pass or pattern off it.
  [[nodiscard]] bool isExcluded(const Op& op) const {
    return op.annotations.excludes(owner_.name) || op.annotations.excludes(owner_.pass);
  }
  /// Guards work that only a remark needs.
  [[nodiscard]] bool wantsRemarks() const { return settings_->onRemark != nullptr; }
  void report(Remark::Kind kind, std::string_view rule, std::string_view subject,
              std::string message = {}) const;

  /// Until `forgetMatch`, a refusal is reported for this op as well as for its subject.
  void addToMatch(const Op& op) { match_.push_back(&op); }
  void forgetMatch() { match_.clear(); }

  [[nodiscard]] const Owner& owner() const { return owner_; }
  /// How many rewrites have gone through, and how many were not allowed to.
  [[nodiscard]] size_t applied() const { return applied_; }
  [[nodiscard]] size_t vetoed() const { return vetoed_; }

private:
  /// The registry's own copy of the name.
  [[nodiscard]] std::string_view declared(std::string_view rule) const;
  [[nodiscard]] bool allows(std::string_view rule, const Op& op) const;
  [[nodiscard]] bool allows(std::string_view rule, const Tensor& tensor) const {
    return allowsAt(rule, tensor.name);
  }
  [[nodiscard]] bool allowsAt(std::string_view rule, std::string_view subject) const;
  void reportVeto(std::string_view rule, std::string_view subject, std::string_view cause) const;

  const PassSettings* settings_;
  const Graph* graph_;
  Owner owner_;
  std::vector<const Op*> match_;
  size_t applied_ = 0;
  size_t vetoed_ = 0;
};

} // namespace graphspec::passes
