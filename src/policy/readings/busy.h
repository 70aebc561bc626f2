#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "policy/readings/reading.h"
#include "spec/objects/pod.h"

namespace spate {

// Which of a target's replicas are at work, by name.
struct BusyReplicas {
  // Lists a pod as busy or idle, unless it is terminating or has ended.
  void add(const Pod& pod, bool is_busy);
  // Adds another trigger's view: a replica is busy if either view says so.
  void merge(const BusyReplicas& other);
  // The idle replicas that a scale-in to `count` should remove.
  std::span<const std::string> to_remove(int count) const;

  std::set<std::string> busy;
  std::vector<std::string> idle;  // In the order in which they should be removed.
  bool busy_but_unready = false;
  bool only_brief_jobs = false;        // No busy replica is known to have a job that could outlast its grace period.
  std::optional<Duration> oldest_job;  // How long the oldest job has run, if that is known of every job.
  std::string summary;                 // For `explain`: which replicas are busy, and how that is known. May be empty.
};

// Puts first the pods that cost the least to lose: those that are not ready, and then the newest.
void sort_for_removal(std::vector<Pod>& pods);

// Combines the reports that come with the triggers' readings. Empty if no reading has one.
std::optional<BusyReplicas> merge_busy(std::span<const Sample> samples);

// The lowest count that keeps every busy replica of a target that removes its highest ordinals first, such as a
// StatefulSet.
int fewest_by_ordinal(const BusyReplicas& replicas, int first_ordinal);

}  // namespace spate
