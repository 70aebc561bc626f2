// `spate simulate` plays a load against one or more manifests in virtual time, and prints the waits and the cost of
// each. This file turns the flags into an Experiment and prints the results.

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/setup/command.h"
#include "simulate/report.h"
#include "sources/types/catalog.h"

namespace spate::commands {
namespace {

using namespace simulate;

constexpr size_t kLargestTrace = size_t{64} << 20;
constexpr size_t kMostVariants = 24;

// In the order of TriggerModel::Counts.
std::vector<std::string> count_names() { return {"waiting", "unfinished", "in-progress", "rate"}; }

// A bare number is seconds here, as in a manifest.
Result<Duration> duration_flag(std::string_view flag, const std::string& text) {
  const auto duration = parse_duration(parse_number(text) ? text + "s" : text);
  if (!duration || *duration > Load::kLongest)
    return fail("{} must be a time such as 250ms, 5s or 1h30m, of at most a year, got {}", flag, quote(text));
  return *duration;
}

Result<> write_file(const std::string& path, std::string_view text) {
  std::FILE* const file = std::fopen(path.c_str(), "w");
  const bool written = file != nullptr && std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (file == nullptr || std::fclose(file) != 0 || !written)
    return fail("cannot write {}: {}", printable(path), std::strerror(errno));
  return {};
}

class Simulate final : public Command {
 public:
  Simulate() : Command("simulate", "Compare settings on a load in virtual time: waits, cost and a chart") {}
  std::vector<Flag> flags() override {
    return {
        required({"FILE", "Files, each with a ScaledObject or ScaledJob to compare", &paths_}),
        {"--load", "A CSV file of times and items, or one of " + join(pattern_names(), ", "), &load_},
        {"--set", "Add a variant with these changes, as in cooldownPeriod=60,listLength=20; repeatable", &settings_},
        {"--pace", "`both` adds a variant of each file at KEDA's pace", &pace_, {"both", "fast", "keda"}},
        {"--chart", "Also write a self-contained HTML page to this file", &chart_},
        {"-o,--output", "The output format", &output_, {"table", "json", "html"}},
        {"--timeline", "With `-o json`, add what the chart shows", &timeline_},
        {"--start-time", "The time from a pod's creation until it takes items", &start_time_},
        {"--item-time", "The time to process one item (default 2s, or the pattern's own)", &item_time_},
        {"--item-spread", "The standard deviation of the items' times over their mean, as in 0.5", &item_spread_},
        {"--concurrency", "How many items a pod processes at once", &concurrency_},
        {"--prefetch", "How many more items a pod takes and holds until it has room", &prefetch_},
        {"--grace", "How long a removed pod may take to finish its item", &grace_},
        {"--name", "The object to simulate, if a file has several", &object_name_},
        {"--trigger", "The name, type or index of the trigger that sees the load (default the first)", &trigger_},
        {"--counts", "What that trigger measures (default by its type)", &counts_, count_names()},
        {"--reading", "How that trigger is read (default by its type)", &reading_, {"pushed", "polled"}},
        {"--target", "That trigger's items per replica, if the manifest does not say", &target_},
        {"--column", "The heading of the CSV column of items, if there are several", &trace_.column},
        {"--at-once", "A row's items arrive at its time, not spread until the next row", &trace_.at_once},
        {"--begin", "When the load begins, for cron triggers, as in 2027-01-04T08:00:00Z", &begin_},
        {"--duration", "How long to simulate (default until all variants are at rest)", &duration_},
        {"--runs", "How many runs to average; 0 means 10 for a short load, and otherwise 1", &runs_},
        {"--seed", "The seed for the arrivals, the item times and the offset in the polling cycle", &seed_},
    };
  }

  int run() override {
    const Result<> done = simulate();
    if (!done) fmt::print(stderr, "{}\n", done.error().message);
    return done ? 0 : 1;
  }

 private:
  Result<> simulate() const {
    log::configure({.level = log::Level::error});
    TRY(const Experiment experiment, plan());
    const Comparison comparison = compare(experiment, source_catalog());
    if (!chart_.empty()) TRY_VOID(write_file(chart_, to_html(experiment, comparison)));
    fmt::print("{}", output_ == "json"   ? to_json(experiment, comparison, timeline_).dump() + "\n"
                     : output_ == "html" ? to_html(experiment, comparison)
                                         : to_table(experiment, comparison));
    return {};
  }

  Result<Experiment> plan() const {
    if (runs_ < 0 || runs_ > 1000) return fail("--runs must be from 0 to 1000, got {}", runs_);
    if (concurrency_ < 1 || concurrency_ > 1000)
      return fail("--concurrency must be from 1 to 1000, got {}", concurrency_);
    if (prefetch_ < 0 || prefetch_ > 1'000'000) return fail("--prefetch must be from 0 to 1000000, got {}", prefetch_);
    if (timeline_ && output_ != "json") return fail("--timeline needs -o json");
    const double spread = parse_number(item_spread_).value_or(-1);
    if (!(spread >= 0) || spread > 10) return fail("--item-spread must be from 0 to 10, got {}", quote(item_spread_));
    Experiment experiment{.load_name = load_,
                          .workers = {.concurrency = concurrency_, .prefetch = prefetch_},
                          .seed = static_cast<unsigned>(seed_)};
    Load& load = experiment.load;
    WorkerModel& workers = experiment.workers;
    TRY(experiment.variants, variants());
    TRY(load, read_load());
    TRY(workers.start_time, duration_flag("--start-time", start_time_));
    TRY(workers.grace, duration_flag("--grace", grace_));
    TRY(load.item_time, item_time_.empty() ? load.item_time : duration_flag("--item-time", item_time_));
    load.item_spread = spread;
    if (!duration_.empty()) {
      TRY(experiment.duration, duration_flag("--duration", duration_));
    }
    const auto begin = begin_.empty() ? load.start : parse_rfc3339(begin_);
    if (!begin) return fail("--begin must be written as in 2027-01-04T08:00:00Z, got {}", quote(begin_));
    load.start = *begin;
    // A short load's figures depend on where in a polling cycle it happens to begin.
    const bool is_short = experiment.duration.value_or(load.length()) <= 1h && load.items() <= 20'000;
    experiment.runs = runs_ > 0 ? runs_ : is_short ? 10 : 1;
    return experiment;
  }

  Result<Load> read_load() const {
    if (auto pattern = find_pattern(load_)) return std::move(*pattern);
    const auto text = read_file(load_ == "-" ? "/dev/stdin" : load_, kLargestTrace);
    if (!text && load_ != "-" && access(load_.c_str(), F_OK) != 0) {
      return fail("--load {} is no file and no pattern; {}", quote(load_),
                  suggest(load_, pattern_names(), "the patterns are " + join(pattern_names(), ", ")));
    }
    if (!text) return fail("{} cannot be read: {}", printable(load_), text.error().message);
    auto load = parse_trace(*text, trace_);
    if (!load) return fail("{}:{}", printable(load_), load.error().message);
    return load;
  }

  Result<TriggerOverrides> trigger_overrides() const {
    TriggerOverrides choices{.trigger = trigger_, .target = parse_number(target_)};
    if (!target_.empty() && !(choices.target > 0)) return fail("--target must be above 0, got {}", quote(target_));
    if (!reading_.empty()) choices.pushes = reading_ == "pushed";
    if (const auto names = count_names(); !counts_.empty())
      choices.counts = static_cast<TriggerModel::Counts>(std::ranges::find(names, counts_) - names.begin());
    return choices;
  }

  Result<std::vector<Variant>> variants() const {
    if (paths_.size() * (settings_.size() + 2) > kMostVariants)
      return fail("at most {} variants can be compared at once", kMostVariants);
    TRY(const TriggerOverrides choices, trigger_overrides());
    const auto pace = pace_ == "both" ? std::nullopt : std::optional(pace_ == "keda" ? Pace::keda : Pace::fast);
    std::vector<Variant> all;
    for (const auto& path : paths_) {
      TRY(const Manifest manifest, choose_manifest(path, object_name_, source_catalog()));
      const auto add = [&](const std::string& settings, std::optional<Pace> its_pace,
                           const std::string& label) -> Result<> {
        auto variant = make_variant(manifest, settings, its_pace, choices, source_catalog());
        if (!variant)
          return fail("{}: {}", printable(settings.empty() ? path : "--set " + settings), variant.error().message);
        std::vector<std::string> parts{paths_.size() > 1 ? path : "", label};
        std::erase(parts, "");
        variant->label = parts.empty() ? "as written" : join(parts, ", ");
        all.push_back(std::move(*variant));
        return {};
      };
      TRY_VOID(add("", pace, ""));
      for (const auto& settings : settings_) TRY_VOID(add(settings, pace, settings));
      if (!pace) TRY_VOID(add("", Pace::keda, "--pace=keda"));
    }
    return all;
  }

  std::vector<std::string> paths_;
  std::string load_ = "burst";
  std::vector<std::string> settings_;
  std::string pace_ = "both";
  std::string chart_;
  std::string output_ = "table";
  bool timeline_ = false;
  std::string start_time_ = "5s";
  std::string item_time_;
  std::string item_spread_ = "0";
  int concurrency_ = 1;
  int prefetch_ = 0;
  std::string grace_ = "0s";
  std::string object_name_;
  std::string trigger_;
  std::string counts_;
  std::string reading_;
  std::string target_;
  TraceOptions trace_;
  std::string begin_;
  std::string duration_;
  int runs_ = 0;
  int seed_ = 1;
};

}  // namespace

void simulate(Commands& all) { all.push_back(std::make_unique<Simulate>()); }

}  // namespace spate::commands
