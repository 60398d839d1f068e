#include "engine/passes/gate.hpp"

namespace graphspec::passes {

void Gate::report(Remark::Kind kind, std::string_view rule, std::string_view subject,
                  std::string message) const {
  if (!wantsRemarks()) {
    return;
  }
  Remark remark{
      .kind = kind, .pass = owner_.pass, .rule = rule, .subject = subject, .message = std::move(message)};
  settings_->onRemark(remark, *graph_);
  for (auto op = match_.begin(); kind == Remark::Kind::Refused && op != match_.end(); ++op) {
    if ((*op)->name != subject && std::find(match_.begin(), op, *op) == op) {
      remark.subject = (*op)->name;
      settings_->onRemark(remark, *graph_);
    }
  }
}

std::string_view Gate::declared(std::string_view rule) const {
  const auto found = std::ranges::find(owner_.rules, rule, &Described::name);
  if (found == owner_.rules.end()) {
    failInternally("{} uses the rule '{}', which it does not declare", owner_.name, rule);
  }
  return found->name;
}

bool Gate::allows(std::string_view rule, const Op& op) const {
  if (isExcluded(op) || op.annotations.excludes(rule)) {
    reportVeto(rule, op.name, "an annotation excludes it");
    return false;
  }
  return allowsAt(rule, op.name);
}

bool Gate::allowsAt(std::string_view rule, std::string_view subject) const {
  const auto& switches = settings_->options.switches;
  if (const auto own = switches.find(rule); !owner_.isOn || (own != switches.end() && !own->second)) {
    reportVeto(rule, subject, "it is switched off");
    return false;
  }
  if (settings_->mayRewrite && !settings_->mayRewrite({.pass = owner_.pass, .rule = rule, .op = subject})) {
    reportVeto(rule, subject, "mayRewrite forbids it");
    return false;
  }
  return true;
}

void Gate::reportVeto(std::string_view rule, std::string_view subject, std::string_view cause) const {
  if (wantsRemarks()) {
    report(Remark::Kind::Refused, rule, subject, fmt::format("the rule fits {}, but {}", subject, cause));
  }
}

} // namespace graphspec::passes
