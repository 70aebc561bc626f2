#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/result.h"
#include "cli/text/output.h"

namespace spate {

// What a command of the `spate` program implements, and how it declares its flags.

// The exit code for a wrong command line. Any other failure exits with 1.
inline constexpr int kUsageError = 2;

// A flag or positional argument of a command. Commands use this instead of CLI11's own types, because CLI11's header is
// so slow to compile that only main.cpp includes it.
struct Flag {
  std::string name;  // "--listen" or "-n,--namespace"; with no dash, a positional argument.
  std::string help;
  // Receives the value. What it holds beforehand is the default.
  std::variant<std::string*, bool*, int*, std::vector<std::string>*> value;
  std::vector<std::string> choices;
  bool required = false;
};

inline Flag required(Flag flag) {
  flag.required = true;
  return flag;
}

// The FILE arguments of a command that reads manifests.
inline Flag manifest_files_argument(std::vector<std::string>& paths) {
  return required({"FILE", "Manifest files, folders, or - for standard input", &paths});
}

inline std::vector<Flag> concat(std::vector<Flag> first, const std::vector<Flag>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Returns the exit code for a command's outcome, after printing the error, if there is one, to standard error.
inline int exit_with(const Result<>& outcome) {
  if (!outcome) fmt::print(stderr, "spate: {}\n", shown_lines(outcome.error().message));
  return outcome ? 0 : 1;
}

class Command;
using Commands = std::vector<std::unique_ptr<Command>>;

// A subcommand of `spate`, such as `spate check`.
class Command {
 public:
  Command(std::string name, std::string summary, Commands subcommands = {})
      : name_(std::move(name)), summary_(std::move(summary)), subcommands_(std::move(subcommands)) {}
  virtual ~Command() = default;

  const std::string& name() const { return name_; }
  const std::string& summary() const { return summary_; }
  const Commands& subcommands() const { return subcommands_; }
  virtual std::vector<Flag> flags() { return {}; }
  // Returns the exit code. It is not called for a command that has subcommands, such as `spate brake`.
  virtual int run() { return kUsageError; }

 private:
  std::string name_;
  std::string summary_;
  Commands subcommands_;
};

// Returns every command. The build generates this function, which calls `commands::<file name>` for each file in
// commands/.
const Commands& all_commands();

}  // namespace spate
