#include "runner/commands/commands.hpp"
#include "runner/commands/output.hpp"
#include "runner/commands/suggestions.hpp"
#include "runner/diagnostics/vocabulary.hpp"

#include <array>

namespace graphspec::runner {
namespace {

// Each script asks the program what may come next, and offers files when nothing is suggested.

constexpr std::string_view bashScript = R"sh(_graphspec() {
  local line=${COMP_LINE:0:COMP_POINT} word
  # Bash replaces only what follows an = or a : in the last word.
  local kept=${line##*[[:space:]]}
  kept=${kept%"$2"}
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    COMPREPLY+=("${word#"$kept"}")
  done < <("${1/#\~\//$HOME/}" completion bash --line "$line" 2>/dev/null)
  if [[ ${COMPREPLY[0]-} == *= ]]; then
    compopt -o nospace
  fi
}
complete -o default -F _graphspec graphspec
)sh";

constexpr std::string_view zshScript = R"sh(#compdef graphspec
_graphspec() {
  local word help
  local -a finished unfinished
  ${~words[1]} completion zsh --line "${words[1,CURRENT-1]} $PREFIX" 2>/dev/null |
    while IFS=$'\t' read -r word help; do
      if [[ $word == *= ]]; then
        unfinished+=("$word")
      else
        finished+=("${word//:/\\:}${help:+:$help}")
      fi
    done
  if (( $#finished + $#unfinished )); then
    _describe graphspec finished -- unfinished -S ''
  else
    compset -P '*='
    _files
  fi
}
if [[ $funcstack[1] == _graphspec ]]; then
  _graphspec "$@"
else
  compdef _graphspec graphspec
fi
)sh";

constexpr std::string_view fishScript = R"sh(function __graphspec_suggest
    set -l line (commandline --current-process --cut-at-cursor | string join ' ')
    graphspec completion fish --line "$line" 2>/dev/null | string match --entire --regex .
    or __fish_complete_path (commandline --current-token --cut-at-cursor)
end
complete --command graphspec --no-files --arguments '(__graphspec_suggest)'
)sh";

struct Shell {
  std::string_view name;
  std::string_view script;
};

constexpr std::array shells =
    std::to_array<Shell>({{"bash", bashScript}, {"zsh", zshScript}, {"fish", fishScript}});

constexpr std::string_view completionExamples = R"(Examples:
  source <(graphspec completion bash)
  source <(graphspec completion zsh)
  graphspec completion fish | source)";

struct CompletionRequest {
  std::string shell;
  std::string line;
};

ExitStatus printCompletion(const CompletionRequest& request) {
  const Shell* shell = lookUp(shells, {}, "shell", request.shell);
  if (request.line.empty()) {
    printOut(shell->script);
    return ExitStatus::Success;
  }
  for (const auto& [word, help] : suggestNext(allCommands(), request.line)) {
    printOut(fmt::format("{}\t{}\n", word, help));
  }
  return ExitStatus::Success;
}

} // namespace

Command completionCommand() {
  const auto request = std::make_shared<CompletionRequest>();
  return {.name = "completion",
          .help = "Print the script that lets a shell complete commands",
          .examples = completionExamples,
          .flags = {{.names = "SHELL",
                     .help = "bash, zsh or fish",
                     .take = into(request->shell),
                     .required = true,
                     .values = [] { return wordsOf(shells); }},
                    {"--line", "TEXT", "Print what may end this command line instead, as the script asks",
                     into(request->line)}},
          .run = [request] { return printCompletion(*request); }};
}

} // namespace graphspec::runner
