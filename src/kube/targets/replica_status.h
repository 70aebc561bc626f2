#pragma once

#include "base/json.h"
#include "engine/scaled_object/replica_health.h"
#include "spec/objects/object_meta.h"

// Judges one pod of a workload: whether it crashes, cannot start, drains or was killed.
namespace spate {

ReplicaStatus read_replica_status(JsonView pod);

// Whether the pod belongs to `workload`. A selector may also match the pods of a Job or of another workload.
bool is_replica_of(JsonView pod, const ObjectKey& workload);

}  // namespace spate
