#include "runner/commands/suggestions.hpp"

#include "runner/diagnostics/text.hpp"

#include <algorithm>
#include <span>

namespace graphspec::runner {
namespace {

using Suggestions = std::vector<Suggestion>;
using TypedWords = std::span<const std::string_view>;

/// Splits at the spaces that a shell would. The last word is the one being typed, and may be empty.
std::vector<std::string_view> typedWordsOf(std::string_view line) {
  std::vector<std::string_view> words;
  size_t start = 0;
  char quote = 0;
  for (size_t at = 0; at < line.size(); ++at) {
    const char next = line[at];
    if (next == '\\' && quote != '\'') {
      ++at;
    } else if (quote != 0) {
      quote = next == quote ? '\0' : quote;
    } else if (next == '\'' || next == '"') {
      quote = next;
    } else if (next == ' ' || next == '\t') {
      if (at > start) {
        words.push_back(line.substr(start, at - start));
      }
      start = at + 1;
    }
  }
  words.push_back(line.substr(start));
  return words;
}

/// Null unless the word is the name of a flag that takes a value.
const Flag* flagWithValue(const Command& command, std::string_view word) {
  const auto flag = std::ranges::find_if(command.flags, [&](const Flag& each) {
    return !each.value.empty() && std::ranges::contains(split(each.names, ','), word);
  });
  return flag == command.flags.end() ? nullptr : &*flag;
}

/// The argument that the next word fills if it is not a flag. Null if none is left.
const Flag* nextArgument(const Command& command, TypedWords typed) {
  size_t filled = 0;
  for (size_t at = 0; at < typed.size(); ++at) {
    if (const Flag* flag = flagWithValue(command, typed[at])) {
      if (++at == typed.size()) {
        return flag;
      }
    } else if (!typed[at].starts_with('-')) {
      ++filled;
    }
  }
  for (const Flag& flag : command.flags) {
    if (flag.isPositional() && (flag.repeats || filled-- == 0)) {
      return &flag;
    }
  }
  return nullptr;
}

Suggestions suggestValues(const Flag* flag, std::string_view prefix) {
  Suggestions values;
  if (flag != nullptr && flag->values) {
    for (const std::string& value : flag->values()) {
      values.push_back({.word = std::string(prefix) + value});
    }
  }
  return values;
}

Suggestions suggestArguments(const Command& command, TypedWords typed, std::string_view partial) {
  if (!partial.starts_with('-')) {
    return suggestValues(nextArgument(command, typed), "");
  }
  if (const size_t equals = partial.find('='); equals != std::string_view::npos) {
    return suggestValues(flagWithValue(command, partial.substr(0, equals)), partial.substr(0, equals + 1));
  }
  Suggestions flags{{"--help", "Show the command's flags"}};
  for (const Flag& flag : command.flags) {
    for (const std::string_view name : split(flag.names, ',')) {
      flags.push_back({std::string(name), flag.help});
    }
  }
  return flags;
}

Suggestions suggestCommands(const std::vector<Command>& commands, std::string_view partial) {
  if (partial.starts_with('-')) {
    return {{"--help", "Show the commands"}, {"--version", "Show the version"}};
  }
  Suggestions names;
  for (const Command& command : commands) {
    names.push_back({command.name, command.help});
  }
  return names;
}

} // namespace

std::vector<Suggestion> suggestNext(const std::vector<Command>& commands, std::string_view line) {
  const std::vector<std::string_view> words = typedWordsOf(line);
  const std::string_view partial = words.back();
  Suggestions suggestions;
  if (words.size() == 2) {
    suggestions = suggestCommands(commands, partial);
  } else if (words.size() > 2) {
    if (const auto command = std::ranges::find(commands, words[1], &Command::name);
        command != commands.end()) {
      suggestions = suggestArguments(*command, TypedWords(words).subspan(2, words.size() - 3), partial);
    }
  }
  std::erase_if(suggestions, [&](const Suggestion& each) { return !each.word.starts_with(partial); });
  return suggestions;
}

} // namespace graphspec::runner
