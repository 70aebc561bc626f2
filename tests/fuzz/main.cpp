// The entry point of the libFuzzer binary, which holds all fuzz targets. scripts/fuzz runs it. libFuzzer ignores flags
// with two dashes, so those are parsed here.
//   fuzz --list
//   fuzz --target=NAME [--seed-into=FOLDER] [LIBFUZZER FLAG...] [FOLDER or FILE...]

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <random>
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
  std::vector<Target> targets;
  for (const auto list : {text_targets, reply_targets, protocol_targets, trigger_targets, credential_targets,
                          database_targets, kubernetes_targets, query_targets, framework_targets, gateway_targets})
    std::ranges::move(list(), std::back_inserter(targets));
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

// Replaces a number in the text with a boundary value, such as INT_MAX. Random byte changes seldom produce such values.
std::string with_extreme_number(std::string text, unsigned seed) {
  constexpr std::array kExtremes{"0",
                                 "-1",
                                 "2147483647",
                                 "4294967296",
                                 "9223372036854775807",
                                 "-9223372036854775808",
                                 "18446744073709551615",
                                 "1e308",
                                 "1e-320",
                                 "9999",
                                 "null"};
  constexpr auto kDigits = "0123456789";
  std::minstd_rand random(seed);
  const size_t digit = text.find_first_of(kDigits, random() % (text.size() + 1));
  if (digit == std::string::npos) return text;
  const size_t begin = text.find_last_not_of(kDigits, digit) + 1;
  return text.replace(begin, text.find_first_not_of(kDigits, digit) - begin, kExtremes.at(random() % kExtremes.size()));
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

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  if (seed % 4 != 0) return LLVMFuzzerMutate(data, size, capacity);
  auto* const text = reinterpret_cast<char*>(data);
  return spate::fuzz::with_extreme_number({text, size}, seed).copy(text, capacity);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  spate::fuzz::chosen({reinterpret_cast<const char*>(data), size});
  return 0;
}
