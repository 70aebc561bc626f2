#pragma once

#include "engine/source.h"
#include "spec/manifest_file.h"
#include "spec/scaled_job.h"
#include "spec/scaled_object.h"

// What is valid, but rarely does what its writer meant. Each is a warning.
namespace spate {

// What those checks need of a ScaledObject or a ScaledJob.
struct TriggerUse {
  TriggerOwner owner;
  std::vector<TriggerSpec> triggers;  // As written, so that each has its own index.
  std::optional<int> max_replicas;    // If it is set.
  bool rests_at_zero = true;
  bool at_kedas_pace = false;
  std::string hpa_name;
};

TriggerUse use_of(const ScaledObject& object, JsonView manifest);
TriggerUse use_of(const ScaledJob& object, JsonView manifest);

// For a trigger whose parameters are sound.
void warn_of_trigger_traps(const TriggerUse& use, size_t index, const ConfiguredSource& configured, Problems& problems);
void warn_of_spare_replicas(const TriggerUse& use, size_t index, int64_t partitions, Problems& problems);

// Finds those that show only beside the other objects of the files.
class NeighbourTraps {
 public:
  // `manifests` outlives it.
  explicit NeighbourTraps(const std::vector<Manifest>& manifests);

  void check_triggers(const TriggerUse& use, Problems& problems) const;
  // For a manifest of any kind.
  void check_bystander(const Manifest& manifest, Problems& problems) const;

 private:
  std::map<ObjectKey, const Manifest*> objects_;
  std::map<ObjectKey, const Manifest*> scalers_;  // By target.
  std::map<std::string, int64_t> partitions_;     // Of Strimzi's KafkaTopics.
  std::map<std::string, Json> limit_ranges_;      // As a list for each namespace.
};

// Whether its source is told of every change, given a server that can do so.
bool usually_pushes(const TriggerSpec& trigger);

// The name of a container that a cpu or memory trigger measures, and that asks for none of its resource.
std::optional<std::string> container_lacking(JsonView pod, const TriggerSpec& trigger);
// Whether one of a list of LimitRanges gives containers a request for it.
bool gives_default(JsonView ranges, const std::string& resource);

}  // namespace spate
