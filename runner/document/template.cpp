#include "runner/document/template.hpp"

#include "engine/support/suggest.hpp"
#include "runner/diagnostics/text.hpp"
#include "runner/document/limits.hpp"
#include "runner/document/toml.hpp"
#include "runner/document/variable_reads.hpp"

#include <algorithm>
#include <deque>
#include <ranges>
#include <set>
#include <utility>

namespace graphspec::runner {
namespace {

/// The steps that one pass over the value counts as.
size_t weightOf(const Value& value) {
  constexpr size_t bytesPerStep = 16;
  size_t weight = value.isString() ? value.string().size() / bytesPerStep : 0;
  if (value.isList()) {
    std::ranges::for_each(value.list(), [&](const Value& item) { weight += 1 + weightOf(item); });
  } else if (value.isTable()) {
    std::ranges::for_each(value.table(), [&](const Entry& entry) { weight += 1 + weightOf(entry.value); });
  }
  return weight;
}

const Value* findMember(const Value& value, std::string_view name) {
  if (value.isList()) {
    const std::optional<size_t> index = parseNumber<size_t>(name);
    return index && *index < value.list().size() ? &value.list()[*index] : nullptr;
  }
  return value.isTable() ? value.find(name) : nullptr;
}

/// Gives the span to each part of the value that no file spells.
Value placed(const Value& value, const Span& span) {
  if (value.span.file != nullptr) {
    return value;
  }
  if (value.isList()) {
    List items;
    for (const Value& item : value.list()) {
      items.push_back(placed(item, span));
    }
    return Value(std::move(items), span);
  }
  if (value.isTable()) {
    Table entries;
    for (const Entry& entry : value.table()) {
      entries.push_back({.key = entry.key, .keySpan = span, .value = placed(entry.value, span)});
    }
    return Value(std::move(entries), span);
  }
  Value scalar = value;
  scalar.span = span;
  return scalar;
}

/// Finds the variables that a template needs from its scope, on whichever branch they stand.
class FreeVariables {
public:
  explicit FreeVariables(const std::vector<Statement>& statements) { visit(statements); }

  [[nodiscard]] std::vector<Expression> list() && {
    std::erase_if(uses_, [&](const Expression& use) { return asksWhatExists_ || bound_.contains(use.path); });
    return std::move(uses_);
  }

private:
  void visit(const Expression& expression) {
    using enum Expression::Kind;
    asksWhatExists_ = asksWhatExists_ || expression.kind == Exists || expression.kind == Default;
    std::string name = expression.path.substr(0, expression.path.find('.'));
    if (expression.kind == Variable && used_.insert(name).second) {
      uses_.push_back({.kind = Variable, .offset = expression.offset, .path = std::move(name)});
    }
    for (const Expression& argument : expression.arguments) {
      visit(argument);
    }
  }

  void visit(const std::vector<Statement>& statements) {
    for (const Statement& statement : statements) {
      bound_.insert_range(statement.variables);
      visit(statement.expression);
      visit(statement.body);
      visit(statement.otherwise);
    }
  }

  std::vector<Expression> uses_;
  std::set<std::string> used_;
  std::set<std::string> bound_{"loop"};
  /// Such a template may rightly name a variable that is not there.
  bool asksWhatExists_ = false;
};

/// One run of a template.
class Rendering {
public:
  Rendering(const Scope& scope, const Span& span, bool bindsLoop)
      : scope_(scope), span_(span), bindsLoop_(bindsLoop) {}

  /// Notes where the output's byte at this offset comes from.
  void watch(size_t offset) { watched_ = offset; }
  [[nodiscard]] const Span& origin() const { return origin_; }

  Value run(const std::vector<Statement>& statements, std::span<const Expression> required = {}) {
    try {
      for (const Expression& variable : required) {
        position_ = variable.offset;
        resolve(nullptr, variable.path, true);
      }
      if (statements.size() == 1 && statements[0].kind == Statement::Kind::Print && !watched_) {
        return evaluate(statements[0].expression);
      }
      execute(statements);
      return Value(std::move(output_));
    } catch (const SpecError& error) {
      invalid(spanInString(span_, position_), "in a template: {}", error.what());
    }
  }

private:
  struct Local {
    std::string_view name;
    Value value;
  };

  void spend(size_t steps) {
    steps_ += steps;
    if (steps_ > limits::templateSteps) {
      invalid({}, "it takes more than {} steps", limits::templateSteps);
    }
  }

  Value* findLocal(std::string_view name) {
    const auto innermost = std::ranges::find_last(locals_, name, &Local::name);
    return innermost.empty() ? nullptr : &innermost.front().value;
  }

  [[noreturn]] void refuseUnknownName(const Value* owner, std::string_view name) const {
    std::vector<std::string_view> known;
    if (owner == nullptr) {
      known = scope_.names();
      known.append_range(locals_ | std::views::transform(&Local::name));
    } else if (owner->isTable()) {
      known.append_range(owner->table() | std::views::transform(&Entry::key));
    }
    invalid({}, "unknown {} '{}'{}", owner == nullptr ? "variable" : "member", name,
            name.find_first_of("-/") == std::string_view::npos ? suggestion(name, known)
                                                               : "; put spaces around - and /");
  }

  /// Follows a dotted path from `owner`, or from the variables if that is null.
  const Value* resolve(const Value* owner, std::string_view path, bool required) {
    for (bool more = true; more;) {
      const std::string_view name = path.substr(0, path.find('.'));
      more = name.size() < path.size();
      path.remove_prefix(name.size() + (more ? 1 : 0));
      const Value* found = owner != nullptr ? findMember(*owner, name) : findLocal(name);
      found = found == nullptr && owner == nullptr ? scope_.find(name) : found;
      if (found == nullptr) {
        if (required) {
          refuseUnknownName(owner, name);
        }
        return nullptr;
      }
      owner = found;
    }
    return owner;
  }

  /// Empty if the expression names something that does not exist and is not `required`.
  std::optional<Value> evaluateName(const Expression& expression, bool required) {
    std::optional<Value> owner;
    if (expression.kind == Expression::Kind::Member) {
      owner = evaluate(expression.arguments[0]);
    } else if (expression.kind != Expression::Kind::Variable) {
      return evaluate(expression);
    }
    position_ = expression.offset;
    const Value* found = resolve(owner ? &*owner : nullptr, expression.path, required);
    return found == nullptr ? std::nullopt : std::optional(*found);
  }

  Value call(const Expression& expression) {
    const auto spendOn = [&](const Value& value) {
      spend(expression.function->linear && !value.isString() ? weightOf(value) : 0);
    };
    List arguments;
    arguments.reserve(expression.arguments.size());
    for (const Expression& argument : expression.arguments) {
      spendOn(arguments.emplace_back(evaluate(argument)));
    }
    position_ = expression.offset;
    Value result = expression.function->call(arguments);
    spendOn(result);
    return result;
  }

  /// A string is copied whole, where a list or a table is shared.
  Value evaluate(const Expression& expression) {
    Value value = compute(expression);
    spend(1 + (value.isString() ? weightOf(value) : 0));
    return value;
  }

  Value compute(const Expression& expression) {
    using enum Expression::Kind;
    const std::vector<Expression>& arguments = expression.arguments;
    switch (expression.kind) {
    case Literal: return expression.literal;
    case Variable:
    case Member: return *evaluateName(expression, true);
    case And: return Value(isTruthy(evaluate(arguments[0])) && isTruthy(evaluate(arguments[1])));
    case Or: return Value(isTruthy(evaluate(arguments[0])) || isTruthy(evaluate(arguments[1])));
    case Default: {
      const std::optional<Value> given = evaluateName(arguments[0], false);
      return given ? *given : evaluate(arguments[1]);
    }
    case Exists: return Value(resolve(nullptr, evaluate(arguments[0]).string(), false) != nullptr);
    case Call: return call(expression);
    }
    std::unreachable();
  }

  [[nodiscard]] bool reachesWatched(size_t bytes) const {
    return watched_ && *watched_ >= output_.size() && *watched_ < output_.size() + bytes;
  }

  void write(const Statement& statement) {
    if (reachesWatched(statement.text.size())) {
      origin_ = spanInString(span_, statement.offset + *watched_ - output_.size());
    }
    output_ += statement.text;
  }

  void print(const Statement& statement) {
    const Value value = evaluate(statement.expression);
    const std::string text = value.text();
    if (reachesWatched(text.size())) {
      // A phrase from a variable is shown where it was written, and a single word where it is used.
      const bool spelt =
          value.isString() && value.span.file != nullptr && !value.rendered && text.contains(' ');
      origin_ = spelt ? spanInString(value.span, *watched_ - output_.size())
                      : spanInString(span_, statement.offset);
    }
    output_ += text;
  }

  static Value loopState(size_t index, size_t count, const Value& parent) {
    Table state{{.key = "index", .value = Value(static_cast<int64_t>(index))},
                {.key = "index1", .value = Value(static_cast<int64_t>(index + 1))},
                {.key = "is_first", .value = Value(index == 0)},
                {.key = "is_last", .value = Value(index + 1 == count)}};
    if (!parent.isNull()) {
      state.push_back({.key = "parent", .value = parent});
    }
    return Value(std::move(state));
  }

  void loop(const Statement& statement) {
    const Value items = evaluate(statement.expression);
    const bool overTable = statement.variables.size() == 2;
    Table entries = overTable ? items.table() : Table();
    std::ranges::sort(entries, {}, &Entry::key);
    const size_t count = overTable ? entries.size() : items.list().size();
    const Value parent = loop_;
    for (size_t index = 0; index < count; ++index) {
      spend(1);
      if (bindsLoop_) {
        loop_ = loopState(index, count, parent);
        locals_.push_back({"loop", loop_});
      }
      if (overTable) {
        locals_.push_back({statement.variables.front(), Value(entries[index].key)});
      }
      locals_.push_back({statement.variables.back(), overTable ? entries[index].value : items.list()[index]});
      execute(statement.body);
      locals_.resize(locals_.size() - statement.variables.size() - (bindsLoop_ ? 1 : 0));
    }
    loop_ = parent;
  }

  /// As in inja, a new variable outlives the loop that sets it.
  void assign(const Statement& statement) {
    Value value = evaluate(statement.expression);
    if (Value* existing = findLocal(statement.variables[0])) {
      *existing = std::move(value);
    } else {
      locals_.push_front({statement.variables[0], std::move(value)});
    }
  }

  void execute(const std::vector<Statement>& statements) {
    using enum Statement::Kind;
    for (const Statement& statement : statements) {
      position_ = statement.offset;
      switch (statement.kind) {
      case Text: write(statement); break;
      case Print: print(statement); break;
      case If:
        execute(isTruthy(evaluate(statement.expression)) ? statement.body : statement.otherwise);
        break;
      case For: loop(statement); break;
      case Set: assign(statement); break;
      }
      checkOutputSize(output_.size());
    }
  }

  const Scope& scope_;
  Span span_;
  bool bindsLoop_;
  /// The innermost loop's state. Were its parent the variable `loop`, `set` could nest it without end.
  Value loop_;
  /// Innermost last.
  std::deque<Local> locals_;
  std::string output_;
  size_t steps_ = 0;
  /// The offset in the template that an error is blamed on.
  size_t position_ = 0;
  std::optional<size_t> watched_;
  Span origin_ = span_;
};

} // namespace

Template::Template(const std::string& text, const Span& span)
    : statements_(parseTemplate(text, span)), freeVariables_(FreeVariables(statements_).list()),
      mentionsLoop_(text.contains("loop")) {}

Value Template::render(const Scope& scope, const Span& span) const {
  Value value = placed(Rendering(scope, span, mentionsLoop_).run(statements_, freeVariables_), span);
  value.span = span;
  value.rendered = true;
  return value;
}

bool Template::readsVariable(std::string_view name) const {
  return statementsReadVariable(statements_, name);
}

Span Template::trace(const Scope& scope, const Span& span, size_t offset) const {
  Rendering rendering(scope, span, mentionsLoop_);
  rendering.watch(offset);
  rendering.run(statements_);
  return rendering.origin();
}

} // namespace graphspec::runner
