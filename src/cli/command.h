#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace spate {

// Describes a flag to CLI11, whose header is so slow to compile that only main.cpp includes it.
struct Flag {
  std::string name;  // "--listen" or "-n,--namespace"; with no dash, a positional argument.
  std::string help;
  std::variant<std::string*, bool*, int*, std::vector<std::string>*> value;  // Holds the default.
  std::vector<std::string> choices;
  bool required = false;
};

class Command {
 public:
  virtual ~Command() = default;

  virtual std::string name() const = 0;
  virtual std::string summary() const = 0;
  virtual std::vector<Flag> flags() { return {}; }
  // Returns the exit code: 0 for success, 1 for failure. A wrong command line exits with 2 before this.
  virtual int run() = 0;
};

// One for each file in commands/, which defines `void commands::<file name>(Commands&)`.
using Commands = std::vector<std::unique_ptr<Command>>;
const Commands& all_commands();

}  // namespace spate
