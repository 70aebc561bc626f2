#include "observe/wait_explanation.h"

#include <algorithm>
#include <cmath>

#include "base/quantity.h"
#include "base/seconds.h"
#include "base/text.h"
#include "observe/explanation.h"

namespace spate {
namespace {

using Evidence = WaitReport::Evidence;
using Obstacle = WaitReport::Obstacle;
using Release = WaitReport::Release;

// An estimate with no more digits than it deserves: "0.042", "4.2", "420".
std::string rough(double value) {
  const double scale = value >= 100 ? 1 : value >= 1 ? 10 : value >= 0.1 ? 100 : 1000;
  return format_number(std::round(value * scale) / scale);
}

std::string counted(double number, std::string_view noun) {
  const std::string digits = rough(number);
  return fmt::format("{} {}{}", digits, noun, digits == "1" ? "" : "s");
}

// Under the hpa driver, an object with a wait target keeps its HPA only for a cpu or memory trigger.
bool hpa_sets_count(const Snapshot& snapshot) {
  return snapshot.through_hpa && std::ranges::any_of(snapshot.specs(), &TriggerSpec::is_resource);
}

// Each function below returns one line of the explanation, or "" if it has nothing to say.

std::string queue(const WaitReport& report) {
  return fmt::format("Queue: {} waiting{}, and {} arriving a second.", counted(std::round(report.waiting), "item"),
                     report.in_flight ? fmt::format(", {} in flight", rough(*report.in_flight)) : "",
                     rough(report.arrival_rate));
}

std::string_view origin_of(Evidence evidence) {
  switch (evidence) {
    case Evidence::none: break;
    case Evidence::annotation: return ", from spate.sh/item-time";
    case Evidence::draining: return " at most, measured from how fast a backlog shrank";
    case Evidence::counters: return ", measured from the items that came and went";
  }
  return {};
}

std::string item_time(const WaitReport& report) {
  if (!report.item_time) {
    return "Item time: not measured yet, so the count is at least what the trigger's own target asks for. The "
           "annotation spate.sh/item-time gives a first guess.";
  }
  return fmt::format("Item time: {}{}. A replica works on {} at once.", estimate_text(*report.item_time),
                     origin_of(report.evidence), counted(report.items_at_once, "item"));
}

std::string start_time(const WaitReport& report) {
  return fmt::format("Start time: {}, {}.", estimate_text(report.start_time),
                     report.start_time_measured ? "measured from asking for a replica until it is ready"
                                                : "assumed until a replica has been seen to start");
}

std::string load(const WaitReport& report) {
  if (!report.item_time) return {};
  const std::string at_once = rough(report.items_at_once);
  return fmt::format("Load: {} a second x {}{} = {} kept busy.", rough(report.arrival_rate),
                     estimate_text(*report.item_time), at_once == "1" ? "" : fmt::format(" / {} at once", at_once),
                     counted(report.load, "replica"));
}

std::string needed(const WaitReport& report) {
  if (!report.item_time) return {};
  // The bound keeps an absurd length from overflowing a Duration.
  const double work = std::min(report.waiting * to_seconds(*report.item_time) / report.items_at_once, 1e9);
  if (report.needed > 0 && report.needed < report.load) {
    return fmt::format("Needed: {} for now. That is less than the load, because the target lets a backlog build up.",
                       counted(report.needed, "replica"));
  }
  if (report.waiting < 1)
    return fmt::format("Needed: {}{}.", counted(report.needed, "replica"),
                       report.needed > report.load && report.load > 0 ? ", with room for uneven arrivals" : "");
  return fmt::format("Needed: {}, for the load and for what waits, which is {} of work for one replica.",
                     counted(report.needed, "replica"), estimate_text(from_seconds(work)));
}

std::string reserve(const WaitReport& report) {
  if (report.reserve == 0) return {};
  return fmt::format("Reserve: {} kept ready for the recent peak load, because new ones would start too late.",
                     counted(report.reserve, "replica"));
}

std::string kept(const WaitReport& report) {
  const int spare = report.replicas - replicas_in_use(report);
  if (!report.item_time || spare <= 0) return {};
  return fmt::format(
      "Kept: {}, with {} spare {}.", counted(report.replicas, "replica"), spare,
      report.release == Release::after_window ? "that may be at work" : "until the backlog has stayed short");
}

std::string why_not_early(const WaitReport& report, Duration stated_item_time) {
  if (!report.item_time && report.in_flight) return "the item time has not been measured yet.";
  // Without a count of the items in flight, a measured item time may be that of many long items at once.
  if (!report.item_time || (!report.in_flight && stated_item_time == 0s)) {
    return "nothing shows that they are idle, or that an item ends well within the grace period. To let them go "
           "sooner, set spate.sh/item-time, and a terminationGracePeriodSeconds of at least four times that.";
  }
  return fmt::format(
      "a removed replica might not finish its item in time. To let them go sooner, set terminationGracePeriodSeconds "
      "to at least {}, and to more than twice the longest item. If it already is, spate has measured too few items, "
      "or has seen a long or stuck one.",
      std::ceil(4 * to_seconds(std::max(*report.item_time, stated_item_time))));
}

std::string release(const Snapshot& snapshot) {
  if (hpa_sets_count(snapshot)) {
    return "An HPA sets the count, because of the cpu or memory trigger. The wait target only raises its minReplicas.";
  }
  const WaitReport& report = *snapshot.wait;
  const auto early = [&](std::string_view because) {
    return fmt::format("Spare replicas go after about {}, because {}.", estimate_text(report.keeps_idle_for), because);
  };
  switch (report.release) {
    case Release::after_window:
      return fmt::format("Spare replicas stay for {} or more, because {}", estimate_text(report.keeps_idle_for),
                         why_not_early(report, snapshot.object->annotations.item_time));
    case Release::own_behavior:
      return "Spare replicas go as the manifest's behavior.scaleDown says. Without it they may go sooner.";
    case Release::nothing_in_flight: return early("no item is being worked on");
    case Release::brief_items: return early("an item ends well within the grace period");
    case Release::known_idle: return early("the trigger tells which replicas are busy, and those stay");
  }
  return {};
}

std::string expected_wait(const WaitReport& report) {
  const std::string target = estimate_text(report.target);
  if (!report.expected_wait) return fmt::format("Expected wait: not known. The target is {}.", target);
  return fmt::format("Expected wait: {}, {} the target of {}.", estimate_text(*report.expected_wait),
                     *report.expected_wait > report.target ? "over" : "within", target);
}

std::string obstacle(const Snapshot& snapshot) {
  const WaitReport& report = *snapshot.wait;
  // In this state the summary names the obstacle.
  if (report.obstacle == Obstacle::none || snapshot.state == State::missing_target) return {};
  return fmt::format("The target cannot be met{}: {}. {}",
                     report.obstacle == Obstacle::slow_start ? " after a sudden rise" : "", obstacle_cause(report),
                     obstacle_fix(report));
}

}  // namespace

std::vector<std::string> explain_wait(const Snapshot& snapshot) {
  if (snapshot.wait == nullptr) return {};
  const WaitReport& report = *snapshot.wait;
  std::vector<std::string> lines{expected_wait(report), obstacle(snapshot), queue(report),  item_time(report),
                                 start_time(report),    load(report),       needed(report), reserve(report),
                                 kept(report),          release(snapshot)};
  std::erase(lines, "");
  return lines;
}

std::string obstacle_cause(const WaitReport& report) {
  switch (report.obstacle) {
    case Obstacle::none: break;
    case Obstacle::slow_start:
      return fmt::format("a replica takes {} to start, and an item may wait only {}", estimate_text(report.start_time),
                         estimate_text(report.target));
    case Obstacle::maximum: return "it would take more replicas than maxReplicaCount or a Schedule allows";
    case Obstacle::partitions: return "it would take more replicas than there are partitions";
    case Obstacle::throughput: return "more replicas have not finished more items, so no more are added for now";
  }
  return {};
}

std::string obstacle_fix(const WaitReport& report) {
  switch (report.obstacle) {
    case Obstacle::none: break;
    case Obstacle::slow_start:
      return "Make the pods start sooner, keep more of them ready with minReplicaCount or a Schedule, or raise "
             "spate.sh/target-wait.";
    case Obstacle::maximum: return "Raise that limit, or spate.sh/target-wait.";
    case Obstacle::partitions: return "Add partitions, or let a replica work on more items at once.";
    case Obstacle::throughput:
      return "Look for a limit that the replicas share, such as a database or a hot partition, or for items that no "
             "worker takes.";
  }
  return {};
}

int replicas_in_use(const WaitReport& report) {
  return std::max({report.needed, report.reserve, to_count(std::ceil(report.load))});
}

bool sizes_for_wait(const Snapshot& snapshot) {
  return snapshot.wait != nullptr && snapshot.wait->item_time && !hpa_sets_count(snapshot);
}

bool releases_early(const Snapshot& snapshot) {
  return snapshot.wait != nullptr && !hpa_sets_count(snapshot) && snapshot.wait->releases_early();
}

std::string estimate_text(Duration duration) {
  return duration >= 1s && duration < 1min ? rough(to_seconds(duration)) + " s" : duration_text(duration);
}

std::string_view name_of(Evidence evidence) {
  switch (evidence) {
    case Evidence::none: break;
    case Evidence::annotation: return "Annotation";
    case Evidence::draining: return "Draining";
    case Evidence::counters: return "Counters";
  }
  return {};
}

std::string_view name_of(Release release) {
  switch (release) {
    case Release::after_window: return "AfterWindow";
    case Release::own_behavior: return "OwnBehavior";
    case Release::nothing_in_flight: return "NothingInFlight";
    case Release::brief_items: return "BriefItems";
    case Release::known_idle: return "KnownIdle";
  }
  return {};
}

std::string_view name_of(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::none: break;
    case Obstacle::slow_start: return "SlowStart";
    case Obstacle::maximum: return "Maximum";
    case Obstacle::partitions: return "Partitions";
    case Obstacle::throughput: return "Throughput";
  }
  return {};
}

}  // namespace spate
