#pragma once

#include "cli/setup/command.h"
#include "cli/simulation/load_input.h"
#include "simulate/comparison.h"

namespace spate {

// The flags that `spate simulate` and `spate advise` share: those that describe the workers, the trigger and the runs.
// One that is empty was not given.
struct ModelFlags {
  std::string start_time;
  std::string item_time;
  std::string item_spread = "0";
  std::string concurrency;
  int prefetch = 0;
  std::string grace;
  std::string object_name;
  std::string trigger;
  std::string counts;
  std::string reading;
  std::string target;
  std::string begin;
  int runs = 0;
  int seed = 1;
  TraceFlags trace;

  std::vector<Flag> flags();

  // An experiment with no variants yet. What no flag says of the workers comes from the trace's comments.
  Result<simulate::Experiment> experiment(std::string load_name, simulate::Load load,
                                          std::optional<Duration> duration) const;
  Result<simulate::TriggerOverrides> trigger_overrides() const;
  Result<std::optional<Duration>> grace_override() const;
  // The flags that differ from `spate simulate`'s defaults, as arguments for it.
  std::vector<std::string> as_arguments() const;
};

// A bare number is seconds here, as in a manifest. Empty text gives no duration.
Result<std::optional<Duration>> duration_flag(std::string_view flag, const std::string& text);
Result<> write_chart(const std::string& path, std::string_view page);

}  // namespace spate
