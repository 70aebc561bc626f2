#pragma once

#include <cstdint>
#include <optional>

#include "base/time.h"

namespace spate {

// What an object with a wait target has measured, and what follows from it, for `explain` and the metrics.
struct WaitReport {
  // Where `item_time` comes from.
  enum class Evidence : uint8_t {
    none,        // It is not known yet, so the trigger's own target applies.
    annotation,  // `spate.sh/item-time`.
    draining,    // How fast a backlog shrank. Arrivals slow that down, so the items may be quicker.
    counters,    // The counts of items that came and went.
  };
  // Why spare replicas may go before the scale-down window is over.
  enum class Release : uint8_t {
    after_window,       // Work could be lost, so they stay for the whole window.
    own_behavior,       // The manifest has a `scaleDown` behavior, which decides instead.
    nothing_in_flight,  // No item is being worked on.
    brief_items,        // The items are well inside the pods' grace period.
    known_idle,         // The trigger tells which replicas are busy, and those are spared.
  };
  // Why the target cannot be met.
  enum class Obstacle : uint8_t {
    none,
    slow_start,  // A replica takes longer to start than an item may wait, so a sudden rise misses the target.
    maximum,     // It would take more replicas than `maxReplicaCount` or a Schedule allows.
    partitions,  // It would take more replicas than the topic has partitions.
    throughput,  // More replicas have not finished more items, so no more are added for now.
  };

  bool releases_early() const { return release != Release::after_window && release != Release::own_behavior; }

  Duration target{};
  double waiting = 0;
  std::optional<double> in_flight;
  double arrival_rate = 0;  // Items a second.
  std::optional<Duration> item_time;
  Evidence evidence = Evidence::none;
  double items_at_once = 1;  // In one replica.
  Duration start_time{};     // From asking for a replica until it is ready.
  bool start_time_measured = false;
  // The longest wait of the items that are in the queue now, with the present replicas. Empty if it cannot be told.
  std::optional<Duration> expected_wait;

  double load = 0;   // The replicas that the arrivals keep busy: `arrival_rate` times `item_time` over `items_at_once`.
  int needed = 0;    // The fewest replicas that meet the target.
  int reserve = 0;   // The replicas that are kept for the recent peak, because new ones would start too late.
  int replicas = 0;  // What the wait target asks for: those two, and the replicas that it is too early to remove.
  Release release = Release::after_window;
  Duration keeps_idle_for{};  // About how long a replica with no work stays.
  Obstacle obstacle = Obstacle::none;
};

}  // namespace spate
