#include "advise/sentences.h"

#include <algorithm>
#include <cmath>

#include "advise/levers.h"
#include "base/text.h"
#include "simulate/report.h"

namespace spate::advise {
namespace {

using namespace simulate;
using Sentences = std::vector<std::string>;
using Verdict = Advice::Verdict;

constexpr double kEnoughItems = 200;

std::string compare_costs(const Advice& advice) {
  const double before = advice.before.figures.replica_seconds;
  const double after = advice.after.value().figures.replica_seconds;
  if (before <= 0) return "while today's settings start no replica";
  if (after >= 2 * before) return fmt::format("with {:.1f} times the replica-hours", after / before);
  const double percent = std::round(100 * (after / before - 1));
  if (percent == 0) return "with the same replica-hours";
  return fmt::format("with {:.0f}% {} replica-hours", std::abs(percent), percent < 0 ? "fewer" : "more");
}

std::string describe_today(const Question& question, const Advice& advice) {
  const Figures& figures = advice.before.figures;
  const std::string wait = describe(question.wait);
  if (advice.before.meets_wait) return fmt::format("Today's settings meet the wait of {}.", wait);
  if (figures.p95_wait <= to_seconds(question.wait))
    return fmt::format("Today's settings leave items that never start, and so miss the wait of {}.", wait);
  return fmt::format("Today's settings miss the wait of {}: the p95 wait is {}{}.", wait,
                     figures.open_wait > 0 ? "at least " : "", format_wait(figures.p95_wait));
}

std::string why_unreachable(const Question& question, const Advice& advice, const Levers& levers) {
  const Duration start_time = question.experiment.workers.start_time;
  const auto& schedules = advice.before.variant.schedules;
  if (levers.is_job() && start_time >= question.wait) {
    return fmt::format(
        "Each item waits for its own Job, whose pod takes {} to start. A ScaledObject can keep replicas ready.",
        describe(start_time));
  }
  if (const auto limit = std::ranges::find_if(schedules, [](const Schedule& each) { return each.ceiling.has_value(); });
      limit != schedules.end())
    return fmt::format("The ceiling of Schedule {} may be the cause, and no advice changes it.",
                       printable(limit->meta.name));
  if (advice.wait_at_maximum) {
    return fmt::format(
        "maxReplicaCount is too low at {}, and {}.", levers.maximum(),
        advice.search_was_cut_short ? "not every higher one could be tried" : "raising it was not enough");
  }
  return fmt::format(
      "All that were tried were too slow, with a pod that takes {} to start, or interrupted more items than today.",
      describe(start_time));
}

// Whether a replica may go sooner after the edits than it does today.
bool removes_sooner(const Variant& before, const Variant& after) {
  const auto* const old = std::get_if<ScaledObject>(&before.object);
  const auto* const now = std::get_if<ScaledObject>(&after.object);
  if (old == nullptr || now == nullptr) return false;
  const bool delays_differ = old->cooldown != now->cooldown || old->sets_cooldown != now->sets_cooldown ||
                             old->behavior.down != now->behavior.down ||
                             old->annotations.item_time != now->annotations.item_time;
  if (after.sizes_for_wait) return !before.sizes_for_wait || delays_differ;
  return now->cooldown < old->cooldown ||
         now->behavior.down_or_default().window < old->behavior.down_or_default().window;
}

}  // namespace

Sentences summarize(const Question& question, const Advice& advice) {
  const Levers levers(question, advice.before.variant);
  Sentences sentences{describe_today(question, advice)};
  if (advice.verdict == Verdict::keep) {
    sentences.emplace_back("Change nothing: no safe settings were found that are clearly cheaper.");
  } else if (advice.verdict == Verdict::unreachable) {
    sentences.push_back("No safe settings were found that meet it. " + why_unreachable(question, advice, levers));
  } else {
    const bool costs_more = advice.after.value().figures.replica_seconds > advice.before.figures.replica_seconds;
    if (advice.before.meets_wait && costs_more) sentences.emplace_back("They miss it on other seeds, though.");
    sentences.push_back(fmt::format("The changes below meet it {}{}.", compare_costs(advice),
                                    advice.after->figures.unfinished < advice.before.figures.unfinished
                                        ? ", and finish items that today's settings leave"
                                        : ""));
  }
  if (question.is_estimated()) {
    sentences.emplace_back(
        "The trace is not exact. If it lacks items, the real waits will be longer: see the warnings.");
    if (levers.minimum() > 0 && !levers.is_job())
      sentences.emplace_back("For that reason no lower minReplicaCount was tried.");
  }
  if (advice.verdict == Verdict::raise_maximum) {
    sentences.push_back(fmt::format(
        "The wait needs maxReplicaCount raised from {} to {}{}.", levers.maximum(), advice.edits.at("maxReplicaCount"),
        advice.wait_at_maximum ? fmt::format(": within {} the p95 wait is about {} at best", levers.maximum(),
                                             format_wait(*advice.wait_at_maximum))
                               : ""));
  }
  const Duration start_time = question.experiment.workers.start_time;
  if (advice.after && !levers.is_job() && start_time >= question.wait) {
    sentences.push_back(fmt::format(
        "A pod takes {} to start, so only replicas that are already running can meet the wait.", describe(start_time)));
  }
  if (!advice.why_delays_stay.empty()) {
    sentences.push_back(
        fmt::format("No shorter cooldown or scale-down window, and no lower minimum, was tried, because {}.",
                    advice.why_delays_stay));
  }
  return sentences;
}

Sentences warnings_of(const Question& question, const Advice& advice) {
  const Load& load = question.experiment.load;
  Sentences sentences;
  if (!question.covers_a_day()) {
    sentences.push_back(fmt::format("The trace {}, so other hours of the day may need other settings.",
                                    load.length() > 0s ? "covers only " + describe(load.length()) : "is one burst"));
  }
  if (load.items() < kEnoughItems)
    sentences.push_back(fmt::format("The trace has only {} items, which is few for a p95 wait.", load.items()));
  for (const std::string& note : load.recorded.notes) sentences.push_back("The trace says: " + printable(note, 500));
  const Variant& today = advice.before.variant;
  const TriggerModel& trigger = today.trigger_model;
  // A query may return anything, such as the items divided by a pod's capacity.
  const bool has_query =
      !question.object.json["spec"]["triggers"].at(today.loaded_trigger)["metadata"]["query"].is_null();
  if (trigger.traits.reads == TriggerTraits::Reads::gateway) {
    sentences.emplace_back("Clients that keep idle connections open, as an Ingress does, would hold more replicas.");
  } else if ((!trigger.traits.queue || has_query) && !question.trigger.counts) {
    sentences.push_back(fmt::format(
        "spate cannot tell what the {} trigger measures. Check what is assumed below, and correct it with --counts.",
        trigger.type));
  }
  if (Levers(question, today).has_other_triggers())
    sentences.emplace_back("Only one trigger's load is simulated, and the others may ask for more replicas.");
  if (advice.after && advice.after->is_estimate)
    sentences.emplace_back("The advice's figures are estimates. `spate simulate` can play the trace in full.");
  if (advice.search_was_cut_short)
    sentences.emplace_back("This load is slow to simulate, so fewer settings were tried, and cheaper ones may exist.");
  return sentences;
}

Sentences cautions_of(const Question& question, const Advice& advice) {
  if (!advice.after) return {};
  const Variant& before = advice.before.variant;
  const Variant& after = advice.after->variant;
  const Levers old(question, before);
  const Levers now(question, after);
  const double peak = std::ceil(advice.after->figures.most_replicas);
  Sentences sentences;
  if (removes_sooner(before, after)) {
    sentences.push_back(fmt::format(
        "Replicas may go sooner, so a worker must finish its item on SIGTERM, within the grace period of {}.",
        describe(after.grace.value_or(0s))));
  }
  const Load& load = question.experiment.load;
  if (question.is_estimated() && load.recorded.item_time == load.item_time && advice.edits.contains("item-time") &&
      after.sizes_for_wait) {
    sentences.emplace_back(
        "The item time is only the trace's estimate, and may be too long. If you know it, run this again with "
        "--item-time.");
  }
  if (now.minimum() < old.minimum())
    sentences.emplace_back("Keep minReplicaCount if the replicas also do something that the trace does not show.");
  if (const auto polling = advice.edits.find("pollingInterval");
      polling != advice.edits.end() || before.pace != after.pace)
    sentences.emplace_back("The trigger's server may be read more often.");
  if (advice.verdict == Verdict::raise_maximum) {
    sentences.push_back(
        fmt::format("The cluster, and whatever the workers depend on, must bear {} at once.", now.maximum()));
  } else if (peak > std::ceil(advice.before.figures.most_replicas)) {
    sentences.push_back(fmt::format("The peak rises from {} to {} replicas.",
                                    with_thousands(advice.before.figures.most_replicas), with_thousands(peak)));
  }
  if (after.trigger_model.traits.partitioned)
    sentences.push_back(fmt::format("The topic needs at least {} partitions.", with_thousands(peak)));
  if (old.is_job()) {
    const int at_once = question.experiment.workers.concurrency;
    sentences.push_back(fmt::format("Each Job is assumed to take {} and then end; see --concurrency.",
                                    at_once == 1 ? "one item" : fmt::format("up to {} items", at_once)));
  }
  return sentences;
}

}  // namespace spate::advise
