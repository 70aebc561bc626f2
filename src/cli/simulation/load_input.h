#pragma once

#include "cli/setup/command.h"
#include "simulate/load.h"

// Reads the `--load` of `spate simulate` and `spate advise`.
namespace spate {

// The flags that say how a trace is to be read.
struct TraceFlags {
  simulate::TraceOptions options;

  std::vector<Flag> flags();
};

// `name` is a built-in pattern, a CSV file, or "-" for standard input.
Result<simulate::Load> read_load(const std::string& name, const simulate::TraceOptions& options);

}  // namespace spate
