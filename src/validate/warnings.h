#pragma once

#include "engine/ports/source.h"
#include "engine/triggers/configure.h"
#include "spec/files/manifest_file.h"
#include "spec/objects/scaled_job.h"
#include "spec/objects/scaled_object.h"
#include "spec/objects/workload_id.h"

// Warnings about manifests that are valid, but probably do not do what their author meant.
namespace spate {

// The parts of a ScaledObject or a ScaledJob that the warnings about its triggers depend on.
struct TriggerUse {
  TriggerOwner owner;
  std::vector<TriggerSpec> triggers;  // All of `spec.triggers`, including those that a ScaledJob skips.
  std::optional<int> max_replicas;    // Empty unless the manifest sets maxReplicaCount.
  bool rests_at_zero = true;
  bool at_kedas_pace = false;
  std::string hpa_name;
};

// A parameter as the trigger's own metadata has it, or empty text; and the path of that field.
std::string_view metadata_value(const TriggerSpec& trigger, std::string_view key);
std::string metadata_field(const TriggerSpec& trigger, std::string_view key);

TriggerUse use_of(const ScaledObject& object, JsonView manifest);
TriggerUse use_of(const ScaledJob& object, JsonView manifest);

// Adds the warnings about one trigger, whose parameters must be valid.
void warn_of_trigger(const TriggerUse& use, const TriggerSpec& trigger, const ConfiguredSource& configured,
                     Problems& problems);
// Warns if maxReplicaCount is above the number of partitions that the trigger `use.triggers[index]` reads.
void warn_of_spare_replicas(const TriggerUse& use, size_t index, int64_t partitions, Problems& problems);

// Finds the warnings that need several manifests, such as a Deployment that sets `replicas` although it is autoscaled.
class RelatedManifests {
 public:
  // Both arguments must outlive this object.
  RelatedManifests(const std::vector<Manifest>& manifests, const SourceCatalog& catalog);

  // Compares triggers with the partitions of their topic, and with the resource requests of their target.
  void check_triggers(const TriggerUse& use, Problems& problems) const;
  // Warns about a manifest of any kind that interferes with autoscaling, or relies on KEDA's HPA.
  void check_related_manifest(const Manifest& manifest, Problems& problems) const;
  // Warns about a wait target that is written where nothing reads it, such as on the workload.
  void check_misplaced_wait_target(const Manifest& manifest, Problems& problems) const;

 private:
  const SourceCatalog& catalog_;
  std::map<WorkloadId, const Manifest*> objects_;
  std::map<WorkloadId, const Manifest*> scaled_objects_;  // By target.
  std::map<std::string, int64_t> partitions_;             // By topic, from Strimzi's KafkaTopics.
  std::map<std::string, Json> limit_ranges_;              // A JSON array for each namespace.
};

// The name of a container that a cpu or memory trigger measures, but that has no request or limit for that resource.
std::optional<std::string> container_without_request(JsonView pod, const TriggerSpec& trigger);
// Whether any item of a LimitRangeList gives containers a default request for `resource`.
bool limit_range_sets_default(JsonView ranges, const std::string& resource);

}  // namespace spate
