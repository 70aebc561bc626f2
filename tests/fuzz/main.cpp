// One libFuzzer binary for every parser; scripts/fuzz runs it. libFuzzer leaves flags with two dashes to us.
//   fuzz --list
//   fuzz --target=NAME [--seed-into=FOLDER] [LIBFUZZER FLAG...] [FOLDER or FILE...]

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <span>

#include "fuzz/target.h"

namespace spate::fuzz {
namespace {

void (*chosen)(std::string_view) = nullptr;

std::string_view value_of(std::span<char*> arguments, std::string_view flag) {
  const auto found = std::ranges::find_if(arguments, [&](std::string_view each) { return each.starts_with(flag); });
  return found == arguments.end() ? "" : std::string_view(*found).substr(flag.size());
}

void choose(std::span<char*> arguments) {
  auto targets = text_targets();
  std::ranges::move(reply_targets(), std::back_inserter(targets));
  const auto target = std::ranges::find(targets, value_of(arguments, "--target="), &Target::name);
  if (target == targets.end()) {
    const bool listing = arguments.size() == 2 && std::string_view(arguments[1]) == "--list";
    if (!listing) fmt::print(stderr, "--target must be one of:\n");
    for (const auto& each : targets) fmt::print(listing ? stdout : stderr, "{}\n", each.name);
    std::exit(listing ? 0 : 2);
  }
  chosen = target->run;
  const auto folder = value_of(arguments, "--seed-into=");
  for (size_t i = 0; !folder.empty() && i < target->seeds.size(); ++i)
    std::ofstream(fmt::format("{}/seed-{}", folder, i)) << target->seeds[i];
}

}  // namespace

void require(bool holds, std::string_view rule) {
  if (holds) return;
  fmt::print(stderr, "Broken: {}\n", rule);
  std::abort();
}

}  // namespace spate::fuzz

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  spate::fuzz::choose({*arguments, static_cast<size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  spate::fuzz::chosen({reinterpret_cast<const char*>(data), size});
  return 0;
}
