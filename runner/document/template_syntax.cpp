#include "runner/document/template_syntax.hpp"

#include "engine/support/suggest.hpp"
#include "runner/diagnostics/vocabulary.hpp"
#include "runner/document/limits.hpp"
#include "runner/document/toml.hpp"

#include <inja/parser.hpp>

namespace graphspec::runner {
namespace {

using Operation = inja::FunctionStorage::Operation;

/// Calls `visit(offset)` for each byte of the tag at `at` that is not within quotes, until it
/// returns false. Gives the offset at which it stopped.
template <typename Visit> size_t scanCode(std::string_view text, size_t at, const Visit& visit) {
  for (bool quoted = false; at < text.size(); ++at) {
    if (text[at] == '"') {
      quoted = !quoted;
    } else if (quoted) {
      at += text[at] == '\\' ? 1 : 0;
    } else if (!visit(at)) {
      break;
    }
  }
  return std::min(at, text.size());
}

std::string_view operatorName(const inja::FunctionNode& node) {
  switch (node.operation) {
  case Operation::Not: return "not";
  case Operation::In: return "in";
  case Operation::Equal: return "==";
  case Operation::NotEqual: return "!=";
  case Operation::Greater: return ">";
  case Operation::GreaterEqual: return ">=";
  case Operation::Less: return "<";
  case Operation::LessEqual: return "<=";
  case Operation::Add: return "+";
  case Operation::Subtract: return "-";
  case Operation::Multiplication: return "*";
  case Operation::Division: return "/";
  case Operation::Power: return "^";
  case Operation::Modulo: return "%";
  default: return node.name;
  }
}

Expression::Kind kindOfCall(Operation operation) {
  switch (operation) {
  case Operation::And: return Expression::Kind::And;
  case Operation::Or: return Expression::Kind::Or;
  case Operation::Default: return Expression::Kind::Default;
  case Operation::Exists: return Expression::Kind::Exists;
  case Operation::AtId: return Expression::Kind::Member;
  default: return Expression::Kind::Call;
  }
}

Value fromJson(const inja::json& json) {
  if (json.is_array()) {
    List items;
    for (const inja::json& item : json) {
      items.push_back(fromJson(item));
    }
    return Value(std::move(items));
  }
  if (json.is_object()) {
    Table entries;
    for (auto item = json.begin(); item != json.end(); ++item) {
      entries.push_back({.key = item.key(), .value = fromJson(item.value())});
    }
    return Value(std::move(entries));
  }
  if (json.is_number()) {
    const bool fits = json.is_number_integer() && (!json.is_number_unsigned() || json.get<int64_t>() >= 0);
    return fits ? Value(json.get<int64_t>()) : Value(json.get<double>());
  }
  return json.is_string()    ? Value(json.get<std::string>())
         : json.is_boolean() ? Value(json.get<bool>())
                             : Value();
}

class TemplateParser {
public:
  TemplateParser(const std::string& text, const Span& span) : text_(text), span_(span) {}

  [[nodiscard]] std::vector<Statement> parse() const {
    refuseWhatCrashesInja();
    // ONNX comments may hold "##" and "{#", so inja's line statements and comments get
    // delimiters that no one can type.
    inja::LexerConfig lexing;
    lexing.line_statement = lexing.comment_open = lexing.comment_open_force_lstrip = "\xff";
    lexing.update_open_chars();
    inja::ParserConfig parsing;
    parsing.search_included_templates_in_files = false;
    inja::TemplateStorage included;
    static const inja::FunctionStorage functions;
    try {
      return convert(inja::Parser(parsing, lexing, included, functions).parse(text_, "").root, 0);
    } catch (const inja::InjaError& error) {
      constexpr std::string_view unknown = "unknown function ";
      const std::string hint =
          error.message.starts_with(unknown) ? functionHint(error.message.substr(unknown.size())) : "";
      const TextPosition position{static_cast<int>(error.location.line),
                                  static_cast<int>(error.location.column)};
      refuse(offsetOf(text_, position), error.message + hint);
    } catch (const inja::json::exception&) {
      refuse(0, "a number, string, list or table in it is not valid JSON; lists cannot hold variables, and "
                "at(list, i) gives an item");
    }
  }

private:
  [[noreturn]] void refuse(size_t offset, std::string_view message) const {
    invalid(spanInString(span_, offset), "invalid template: {}", message);
  }

  static std::string functionHint(const std::string& name) {
    const std::vector<std::string_view> known = namesOf(templateFunctions());
    return std::ranges::contains(known, name) ? " with that many arguments" : suggestion(name, known);
  }

  /// inja recurses without limit, and reads out of bounds at a pipe with nothing before it.
  void refuseWhatCrashesInja() const {
    size_t statements = 0;
    for (size_t at = 0; (at = text_.find('{', at)) != std::string_view::npos; ++at) {
      const std::string_view open = text_.substr(at, 2);
      if (open == "{%" && ++statements > limits::templateStatements) {
        refuse(at, fmt::format("it has more than {} statements", limits::templateStatements));
      }
      if (open == "{%" || open == "{{") {
        at = checkTag(at + 2, open == "{%" ? "%}" : "}}");
      }
    }
  }

  /// Gives the offset of the tag's end.
  [[nodiscard]] size_t checkTag(size_t start, std::string_view close) const {
    size_t depth = 0;
    const size_t end = scanCode(text_, start, [&](size_t at) {
      depth += std::string_view("([{").contains(text_[at]) ? 1 : 0;
      depth -= std::string_view(")]}").contains(text_[at]) && depth > 0 ? 1 : 0;
      if (depth > limits::nesting) {
        refuse(at, fmt::format("brackets are nested more than {} deep", limits::nesting));
      }
      if (text_[at] == '|' && !endsWithOperand(text_.substr(start, at - start))) {
        refuse(at, "expected a value before '|'");
      }
      return !text_.substr(at).starts_with(close);
    });
    if (end - start > limits::templateTagBytes) {
      refuse(start, fmt::format("a tag is unclosed, or longer than {} bytes", limits::templateTagBytes));
    }
    return end;
  }

  static bool endsWithOperand(std::string_view code) {
    code = code.substr(0, code.find_last_not_of(" \t\r\n") + 1);
    const std::string_view word = code.substr(code.find_last_of(" \t\r\n(,|=<>+-*/^%.[{:") + 1);
    return !word.empty() && word != "if" && word != "in" && word != "not" && word != "and" && word != "or";
  }

  /// Whether a bracket that is open at `from` closes before `to`.
  [[nodiscard]] bool closesBetween(size_t from, size_t to) const {
    int depth = 0;
    scanCode(text_, from, [&](size_t at) {
      depth += text_[at] == '(' ? 1 : text_[at] == ')' ? -1 : 0;
      return at < to && depth >= 0;
    });
    return depth < 0;
  }

  /// inja reads `not n == 4` as `(not n) == 4`. This moves the `not` outside.
  [[nodiscard]] Expression withNotOutside(Expression binary) const {
    Expression& left = binary.arguments.front();
    if (left.function == nullptr || left.function->name != "not" ||
        closesBetween(left.offset, binary.offset)) {
      return binary;
    }
    Expression negation = std::move(left);
    left = std::move(negation.arguments.front());
    negation.arguments.front() = std::move(binary);
    return negation;
  }

  void checkDepth(size_t offset, size_t depth) const {
    if (depth > limits::templateDepth) {
      refuse(offset, fmt::format("it is nested more than {} deep", limits::templateDepth));
    }
  }

  [[nodiscard]] Expression convert(const inja::ExpressionNode& node, size_t depth) const {
    checkDepth(node.pos, depth);
    if (const auto* literal = dynamic_cast<const inja::LiteralNode*>(&node)) {
      return {.offset = node.pos, .literal = fromJson(literal->value)};
    }
    if (const auto* data = dynamic_cast<const inja::DataNode*>(&node)) {
      return {.kind = Expression::Kind::Variable, .offset = node.pos, .path = data->name};
    }
    const auto& call = dynamic_cast<const inja::FunctionNode&>(node);
    Expression result{.kind = kindOfCall(call.operation), .offset = node.pos};
    for (const auto& argument : call.arguments) {
      result.arguments.push_back(convert(*argument, depth + 1));
    }
    if (result.kind == Expression::Kind::Member) {
      if (result.arguments.back().kind != Expression::Kind::Variable) {
        refuse(node.pos, "expected a name after '.'");
      }
      result.path = result.arguments.back().path;
      result.arguments.pop_back();
    }
    if (result.kind != Expression::Kind::Call) {
      return result;
    }
    const auto function = std::ranges::find(templateFunctions(), operatorName(call), &TemplateFunction::name);
    if (function == templateFunctions().end()) {
      refuse(node.pos, fmt::format("the function {} is not supported", call.name));
    }
    result.function = &*function;
    return call.name.empty() && result.arguments.size() == 2 ? withNotOutside(std::move(result)) : result;
  }

  [[nodiscard]] Expression convert(const inja::ExpressionListNode& list, size_t offset, size_t depth) const {
    if (!list.root) {
      refuse(offset, "expected an expression");
    }
    return convert(*list.root, depth);
  }

  [[nodiscard]] Statement convertStatement(const inja::AstNode& node, size_t depth) const {
    using enum Statement::Kind;
    checkDepth(node.pos, depth);
    if (const auto* text = dynamic_cast<const inja::TextNode*>(&node)) {
      return {.kind = Text, .offset = node.pos, .text = std::string(text_.substr(node.pos, text->length))};
    }
    if (const auto* print = dynamic_cast<const inja::ExpressionListNode*>(&node)) {
      return {.kind = Print, .offset = node.pos, .expression = convert(*print, node.pos, depth)};
    }
    if (const auto* branch = dynamic_cast<const inja::IfStatementNode*>(&node)) {
      return {.kind = If,
              .offset = node.pos,
              .expression = convert(branch->condition, node.pos, depth),
              .body = convert(branch->true_statement, depth + 1),
              .otherwise = convert(branch->false_statement, depth + 1)};
    }
    if (const auto* loop = dynamic_cast<const inja::ForStatementNode*>(&node)) {
      const auto* overTable = dynamic_cast<const inja::ForObjectStatementNode*>(loop);
      return {.kind = For,
              .offset = node.pos,
              .expression = convert(loop->condition, node.pos, depth),
              .variables = overTable != nullptr
                               ? std::vector{overTable->key, overTable->value}
                               : std::vector{dynamic_cast<const inja::ForArrayStatementNode&>(node).value},
              .body = convert(loop->body, depth + 1)};
    }
    const auto* set = dynamic_cast<const inja::SetStatementNode*>(&node);
    if (set == nullptr || set->key.contains('.')) {
      refuse(node.pos, "the statements are if, for, and set of a plain name");
    }
    return {.kind = Set,
            .offset = node.pos,
            .expression = convert(set->expression, node.pos, depth),
            .variables = {set->key}};
  }

  [[nodiscard]] std::vector<Statement> convert(const inja::BlockNode& block, size_t depth) const {
    std::vector<Statement> statements;
    statements.reserve(block.nodes.size());
    for (const auto& node : block.nodes) {
      statements.push_back(convertStatement(*node, depth));
    }
    return statements;
  }

  std::string_view text_;
  Span span_;
};

} // namespace

std::vector<Statement> parseTemplate(const std::string& text, const Span& span) {
  return TemplateParser(text, span).parse();
}

} // namespace graphspec::runner
