#include "runner/commands/command_line.hpp"

#include "runner/commands/commands.hpp"
#include "runner/commands/output.hpp"
#include "runner/diagnostics/vocabulary.hpp"
#include "runner/spec/onnxruntime_loader.hpp"
#include "runner/spec/registry.hpp"
#include "runner/workers/ranks.hpp"

#include <CLI/CLI.hpp>

namespace graphspec::runner {
namespace {

constexpr std::string_view mainExamples = R"(Examples:
  graphspec test                            run every spec under specs/
  graphspec compile model.onnx --emit ir    print the compiled graph
  graphspec run model.onnx --input x=x.npy  run a model
  graphspec test --help                     show one command's flags

The exit status is 0 on success, 1 if a case or a model failed, and 2 for an invalid spec, file or usage.)";

void declareFlag(CLI::App& parser, const Flag& flag) {
  const Take take = [&flag](const std::string& value) {
    try {
      flag.take(value);
    } catch (const Error& error) {
      invalid({}, "{}: {}", flag.names.substr(flag.names.rfind(',') + 1), error.what());
    }
  };
  if (!flag.isPositional() && flag.value.empty()) {
    parser.add_flag_callback(flag.names, [take] { take(""); }, flag.help);
    return;
  }
  CLI::Option* option = parser.add_option_function<std::string>(flag.names, take, flag.help);
  option->required(flag.required)->type_name(flag.value);
  // Values arrive one by one, as they are: CLI11 would split one in brackets into a list.
  if (flag.repeats) {
    option->trigger_on_parse();
  }
  if (flag.repeats && flag.isPositional()) {
    option->expected(1, -1)->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }
}

/// CLI11 would refuse these too, but without a suggestion.
void refuseUnknownFlags(const CLI::App& parser, const std::vector<std::string>& arguments) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : parser.get_options()) {
    for (const std::string& name : option->get_lnames()) {
      flags.push_back("--" + name);
    }
  }
  for (const std::string& argument : std::span(arguments.begin(), std::ranges::find(arguments, "--"))) {
    if (argument.starts_with("--")) {
      requireKnown({}, "flag", argument.substr(0, argument.find('=')),
                   std::vector<std::string_view>(std::from_range, flags));
    }
  }
}

ExitStatus dispatch(const std::vector<Command>& commands, std::vector<std::string> arguments) {
  CLI::App app("Verify an ML graph compiler from declarative TOML specs.", "graphspec");
  app.set_version_flag("--version", "graphspec " GRAPHSPEC_VERSION);
  app.footer(std::string(mainExamples));
  app.get_formatter()->enable_footer_formatting(false);
  app.require_subcommand(0, 1);
  for (const Command& command : commands) {
    app.add_subcommand(command.name, command.help)->footer(std::string(command.examples));
  }
  if (arguments.empty()) {
    fmt::print(stderr, "{}", app.help());
    return ExitStatus::Invalid;
  }

  if (arguments.size() > 1 && (arguments[0] == "--help" || arguments[0] == "-h")) {
    std::swap(arguments[0], arguments[1]);
  }
  const Command* chosen = nullptr;
  if (!arguments[0].starts_with('-')) {
    chosen = &*lookUp(commands, {}, "command", arguments[0]);
    CLI::App& parser = *app.get_subcommand(chosen->name);
    for (const Flag& flag : chosen->flags) {
      declareFlag(parser, flag);
    }
    if (chosen->claim) {
      std::erase_if(arguments, chosen->claim);
    }
    refuseUnknownFlags(parser, arguments);
  }
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return ExitStatus::Success;
  } catch (const CLI::ParseError& error) {
    invalid({}, "{}; see --help", error.what());
  }
  if (chosen == nullptr) {
    invalid({}, "a command is needed; see --help");
  }
  return chosen->run();
}

ExitStatus printingErrors(const std::function<ExitStatus()>& action) {
  try {
    return action();
  } catch (const SpecError& error) {
    printError(error.diagnostic);
    return ExitStatus::Invalid;
  } catch (const std::exception& error) {
    printError({Span(), error.what()});
    return ExitStatus::Failure;
  }
}

} // namespace

int main(int argc, char** argv, const Registry& registry) {
  // An exec: command or an extension's pass may load ONNX Runtime by itself.
  disableTelemetry();
  useRegistry(registry);
  const std::vector<Command> commands = allCommands();
  ExitStatus status = printingErrors([&] { return dispatch(commands, {argv + 1, argv + argc}); });
  if (status != ExitStatus::Success && isOneOfSeveralRanks()) {
    // The other ranks wait for this one, and `mpirun` ends them only once it has joined.
    const auto command = std::ranges::find(commands, argc > 1 ? argv[1] : "", &Command::name);
    if (command == commands.end() || command->spansRanks) {
      status = printingErrors([&] {
        std::ignore = Ranks::join();
        return status;
      });
    }
  }
  return std::to_underlying(status);
}

} // namespace graphspec::runner
