// The entry point of the `spate` program. It parses the command line with CLI11 and runs the chosen subcommand, one of
// those in commands/.

#include <CLI/CLI.hpp>
#include <iostream>
#include <type_traits>

#include "cli/setup/command.h"
#include "cli/text/output.h"

namespace {

void add_flag(CLI::App& app, const spate::Flag& flag) {
  CLI::Option* option = std::visit(
      [&]<class T>(T* value) {
        if constexpr (std::is_same_v<T, bool>) {
          return app.add_flag(flag.name, *value, flag.help);
        } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
          // A repeatable flag takes one value at a time, so that it does not swallow the file names after it.
          return app.add_option(flag.name, *value, flag.help)->allow_extra_args(!flag.name.starts_with('-'));
        } else {
          return app.add_option(flag.name, *value, flag.help)->capture_default_str();
        }
      },
      flag.value);
  if (!flag.choices.empty()) option->check(CLI::IsMember(flag.choices));
  option->required(flag.required);
}

void add_commands(CLI::App& app, const spate::Commands& commands) {
  if (!commands.empty()) app.require_subcommand(0, 1);
  for (const auto& command : commands) {
    CLI::App* subcommand = app.add_subcommand(command->name(), command->summary());
    for (const auto& flag : command->flags()) add_flag(*subcommand, flag);
    add_commands(*subcommand, command->subcommands());
  }
}

int run_chosen(const CLI::App& app, const spate::Commands& commands) {
  for (const auto& command : commands) {
    if (!app.got_subcommand(command->name())) continue;
    if (command->subcommands().empty()) return command->run();
    return run_chosen(*app.get_subcommand(command->name()), command->subcommands());
  }
  std::cerr << app.help();
  return spate::kUsageError;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("spate sizes workers to match their queues, from zero and back, on KEDA's manifests.", "spate");
  app.set_version_flag("--version", "spate " SPATE_VERSION);
  // The message may quote an argument, such as a file's name that the shell has filled in.
  app.failure_message([](const CLI::App* command, const CLI::Error& error) {
    return spate::shown_lines(CLI::FailureMessage::simple(command, error));
  });
  add_commands(app, spate::all_commands());
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : spate::kUsageError;
  }
  return run_chosen(app, spate::all_commands());
}
