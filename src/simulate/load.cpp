#include "simulate/load.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>

namespace spate::simulate {
namespace {

// One item every two seconds, and one spike of 200 more.
Load blip() {
  Load load{.item_time = 10ms};
  for (Duration at = 0s; at < 240s; at += 2s) load.batches.push_back({at, at == 120s ? 201.0 : 1.0});
  return load;
}

// From nothing to 10 items a second.
Load ramp() {
  Load load;
  for (int step = 0; step < 8; ++step) load.batches.push_back({step * 30s, 1200.0 * (2 * step + 1) / 64, 30s});
  return load;
}

// Quiet at night, up to 4 items a second in the afternoon, and a batch of 500 every three hours.
Load day() {
  Load load;
  for (int minute = 0; minute < 24 * 60; ++minute) {
    const double daylight = std::sin((minute / 60.0 - 6) / 16 * std::numbers::pi);
    if (minute % 180 == 120) load.batches.push_back({minute * 1min, 500});
    load.batches.push_back({minute * 1min, 240 * std::max(daylight, 0.0), 1min});
  }
  return load;
}

// Three items a second for ten minutes. Those of the second half take six times as long.
Load slowdown() { return {.batches = {{0s, 1800, 10min}}, .item_time = 1s, .slowdown = Load::Slowdown{5min, 6}}; }

struct Pattern {
  std::string_view name;
  Load (*make)();
};

constexpr Pattern kPatterns[] = {
    {"burst", [] { return Load{{{0s, 200}}}; }},
    {"blip", blip},
    {"waves", [] { return Load{{{0s, 100}, {60s, 100}, {120s, 100}, {180s, 100}}}; }},
    {"steady", [] { return Load{{{0s, 960, 240s}}}; }},
    {"ramp", ramp},
    {"long", [] { return Load{{{0s, 20}}, 120s}; }},
    {"slowdown", slowdown},
    {"day", day},
};

// A standard normal number, by the Box-Muller method. std::normal_distribution differs between standard libraries, so
// that a seed would not give the same figures everywhere.
double standard_normal(std::mt19937_64& random) {
  const auto uniform = [&random] { return static_cast<double>((random() >> 11) + 1) * 0x1p-53; };
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

}  // namespace

double Load::items() const {
  double total = 0;
  for (const Batch& batch : batches) total += batch.items;
  return std::round(total);
}

Duration Load::length() const { return batches.empty() ? 0s : batches.back().at + batches.back().span; }

std::vector<Duration> Load::arrivals(unsigned seed) const {
  std::mt19937_64 random(seed);
  std::vector<Duration> moments;
  moments.reserve(static_cast<size_t>(items()));
  double due = 0;
  for (const Batch& batch : batches) {
    due += batch.items;
    const auto first = std::ssize(moments);
    while (std::ssize(moments) < std::llround(due))
      moments.push_back(batch.at + (batch.span > 0s ? Duration(random() % batch.span.count()) : 0s));
    std::sort(moments.begin() + first, moments.end());
  }
  return moments;
}

std::vector<Item> Load::draw(unsigned seed) const {
  // The times have their own generator, so that they are independent of the arrivals.
  std::mt19937_64 random(~uint64_t{seed});
  const double sigma = std::sqrt(std::log1p(item_spread * item_spread));
  const auto moments = arrivals(seed);
  std::vector<Item> drawn;
  drawn.reserve(moments.size());
  for (const Duration at : moments) {
    double factor = slowdown && at >= slowdown->at ? slowdown->factor : 1;
    if (sigma > 0) factor *= std::exp(sigma * standard_normal(random) - sigma * sigma / 2);
    drawn.push_back(
        {at, factor == 1 ? item_time : from_seconds(std::min(factor * to_seconds(item_time), to_seconds(kLongest)))});
  }
  return drawn;
}

std::vector<std::string> pattern_names() {
  std::vector<std::string> names;
  for (const Pattern& pattern : kPatterns) names.emplace_back(pattern.name);
  return names;
}

std::optional<Load> find_pattern(std::string_view name) {
  const auto* const found = std::ranges::find(kPatterns, name, &Pattern::name);
  return found == std::end(kPatterns) ? std::nullopt : std::optional(found->make());
}

}  // namespace spate::simulate
