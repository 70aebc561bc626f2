#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace spate::fuzz {

// One fuzz target. `run` passes arbitrary bytes to a parser and checks the invariants of the result, in addition to
// what the sanitizers catch. `seeds` are the inputs that the fuzzer starts from.
struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
  std::vector<std::string> seeds;
};

// Each group of targets is defined in its own file, whose first comment says what the group covers.
std::vector<Target> text_targets();
std::vector<Target> reply_targets();
std::vector<Target> protocol_targets();
std::vector<Target> trigger_targets();
std::vector<Target> credential_targets();
std::vector<Target> database_targets();
std::vector<Target> kubernetes_targets();
std::vector<Target> query_targets();
std::vector<Target> framework_targets();
std::vector<Target> gateway_targets();

// Aborts unless `holds` is true, so that libFuzzer saves the input as it does for a crash.
void require(bool holds, std::string_view rule);

// Splits one fuzzer input in two, for a parser that takes two inputs.
inline std::pair<std::string, std::string> first_line_and_rest(std::string_view input) {
  const size_t end = std::min(input.find('\n'), input.size());
  return {std::string(input.substr(0, end)), std::string(input.substr(std::min(end + 1, input.size())))};
}

}  // namespace spate::fuzz
