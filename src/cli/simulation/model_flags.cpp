#include "cli/simulation/model_flags.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <type_traits>
#include <utility>

#include "base/text.h"

namespace spate {
namespace {

using namespace simulate;

// In the order of TriggerModel::Counts.
std::vector<std::string> count_names() { return {"waiting", "unfinished", "in-progress", "rate"}; }

// Sets `value` from the flag, or else from the trace, and lists `name` in `from_trace` if it came from there.
template <class T>
void take(T& value, std::optional<T> flag, std::optional<T> recorded, const char* name,
          std::vector<std::string>& from_trace) {
  if (!flag && recorded) from_trace.emplace_back(name);
  value = flag.value_or(recorded.value_or(value));
}

// Where `spate record` has to estimate the items, it still measures their work. So if they are known to be shorter than
// it took them for, there were more of them.
Result<> keep_recorded_work(Experiment& experiment) {
  Load& load = experiment.load;
  if (load.recorded.notes.empty() || load.item_time <= 0s || !(load.recorded.item_time > load.item_time)) return {};
  const double factor = to_seconds(load.recorded.item_time.value_or(0s)) / to_seconds(load.item_time);
  if (factor * load.items() > Load::kMostItems)
    return fail("at that --item-time, the trace's work would be over {:.0f} items", Load::kMostItems);
  for (Batch& batch : load.batches) batch.items *= factor;
  experiment.notes.push_back(fmt::format(
      "The trace is an estimate with longer items, so it is played with {:.3g} times as many, for the same work",
      factor));
  return {};
}

Result<> describe_workers(const ModelFlags& flags, Experiment& experiment) {
  const auto concurrency = parse_integer(flags.concurrency);
  if (!flags.concurrency.empty() && !(concurrency >= 1 && concurrency <= 1000))
    return fail("--concurrency must be from 1 to 1000, got {}", printable(flags.concurrency));
  if (flags.prefetch < 0 || flags.prefetch > 1'000'000)
    return fail("--prefetch must be from 0 to 1000000, got {}", flags.prefetch);
  Load& load = experiment.load;
  load.item_spread = parse_number(flags.item_spread).value_or(-1);
  if (!(load.item_spread >= 0) || load.item_spread > 10)
    return fail("--item-spread must be from 0 to 10, got {}", quote(flags.item_spread));
  TRY(const auto start_time, duration_flag("--start-time", flags.start_time));
  TRY(const auto item_time, duration_flag("--item-time", flags.item_time));

  WorkerModel& workers = experiment.workers;
  workers.prefetch = flags.prefetch;
  std::vector<std::string> from_trace;
  take(workers.start_time, start_time, load.recorded.start_time, "start time", from_trace);
  take(load.item_time, item_time, load.recorded.item_time, "item time", from_trace);
  take<int>(workers.concurrency, std::optional<int>(concurrency), load.recorded.concurrency, "concurrency", from_trace);
  if (!from_trace.empty()) experiment.notes.push_back("Taken from the trace: the " + join(from_trace, ", the "));
  return keep_recorded_work(experiment);
}

}  // namespace

std::vector<Flag> ModelFlags::flags() {
  return concat(
      {
          {"--start-time", "The time from a pod's creation until it takes items (default the trace's, or 5s)",
           &start_time},
          {"--item-time", "The time to process one item (default the trace's)", &item_time},
          {"--item-spread", "The standard deviation of the items' times over their mean, as in 0.5", &item_spread},
          {"--concurrency", "How many items a pod processes at once (default the trace's, or 1)", &concurrency},
          {"--prefetch", "How many more items a pod takes and holds until it has room", &prefetch},
          {"--grace", "How long a removed pod may take to finish its item (default the workload's, or 30s)", &grace},
          {"--name", "The object to simulate, if a file has several", &object_name},
          {"--trigger", "The name, type or index of the trigger that sees the load (default the first)", &trigger},
          {"--counts", "What that trigger measures (default by its type)", &counts, count_names()},
          {"--reading", "How that trigger is read (default by its type)", &reading, {"pushed", "polled"}},
          {"--target", "That trigger's items per replica, if the manifest does not say", &target},
          {"--begin", "When the load begins, for cron triggers and Schedules, as in 2027-01-04T08:00:00Z", &begin},
          {"--runs", "How many runs to average; 0 means 10 for a short load, and otherwise 1", &runs},
          {"--seed", "The seed for the arrivals, the item times and the offset in the polling cycle", &seed},
      },
      trace.flags());
}

Result<Experiment> ModelFlags::experiment(std::string load_name, Load load, std::optional<Duration> duration) const {
  if (runs < 0 || runs > 1000) return fail("--runs must be from 0 to 1000, got {}", runs);
  const auto start = begin.empty() ? load.start : parse_rfc3339(begin);
  if (!start) return fail("--begin must be written as in 2027-01-04T08:00:00Z, got {}", quote(begin));
  load.start = *start;
  // A short load's figures depend on where in a polling cycle it happens to begin.
  const bool is_short = duration.value_or(load.length()) <= 1h && load.items() <= 20'000;
  Experiment experiment{.load_name = std::move(load_name),
                        .load = std::move(load),
                        .duration = duration,
                        .seed = static_cast<unsigned>(seed),
                        .runs = runs > 0   ? runs
                                : is_short ? 10
                                           : 1};
  TRY_VOID(describe_workers(*this, experiment));
  return experiment;
}

Result<TriggerOverrides> ModelFlags::trigger_overrides() const {
  TriggerOverrides choices{.trigger = trigger, .target = parse_number(target)};
  if (!target.empty() && !(choices.target > 0)) return fail("--target must be above 0, got {}", quote(target));
  if (!reading.empty()) choices.pushes = reading == "pushed";
  if (const auto names = count_names(); !counts.empty())
    choices.counts = static_cast<TriggerModel::Counts>(std::ranges::find(names, counts) - names.begin());
  return choices;
}

Result<std::optional<Duration>> ModelFlags::grace_override() const { return duration_flag("--grace", grace); }

std::vector<std::string> ModelFlags::as_arguments() const {
  ModelFlags own = *this;
  ModelFlags defaults;
  const auto given = own.flags();
  const auto unset = defaults.flags();
  std::vector<std::string> arguments;
  for (size_t i = 0; i < given.size(); ++i) {
    const std::string& name = given[i].name;
    const auto add = [&]<class T>(T* value) {
      if (*value == *std::get<T*>(unset[i].value)) return;
      if constexpr (std::is_same_v<T, bool>) {
        arguments.push_back(name);
      } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
        for (const std::string& each : *value) arguments.push_back(fmt::format("{}={}", name, each));
      } else {
        arguments.push_back(fmt::format("{}={}", name, *value));
      }
    };
    std::visit(add, given[i].value);
  }
  return arguments;
}

Result<std::optional<Duration>> duration_flag(std::string_view flag, const std::string& text) {
  if (text.empty()) return std::nullopt;
  const auto duration = parse_duration(parse_number(text) ? text + "s" : text);
  if (!duration || *duration > Load::kLongest)
    return fail("{} must be a time such as 250ms, 5s or 1h30m, of at most a year, got {}", flag, quote(text));
  return duration;
}

Result<> write_chart(const std::string& path, std::string_view page) {
  std::FILE* const file = std::fopen(path.c_str(), "w");
  const bool written = file != nullptr && std::fwrite(page.data(), 1, page.size(), file) == page.size();
  if (file == nullptr || std::fclose(file) != 0 || !written)
    return fail("cannot write {}: {}", printable(path), std::strerror(errno));
  return {};
}

}  // namespace spate
