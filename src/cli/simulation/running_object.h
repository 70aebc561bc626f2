#pragma once

#include <string>
#include <vector>

#include "cli/status/query.h"
#include "spec/files/manifest_file.h"
#include "spec/objects/annotations.h"

namespace spate {

// The manifests of an object that a spate is scaling, for `spate advise NAME`.
struct RunningObject {
  Manifest object;
  std::vector<Manifest> manifests;  // Those beside it, such as its workload and its Schedules.
  std::vector<std::string> files;   // The files of `spate run`. Empty for a cluster.
  Pace pace = Pace::fast;           // The process's --pace.
  std::vector<std::string> warnings;
};

// Reads them from the cluster with the user's own rights, or from the files of `spate run`. `row` is the object's row
// in the last listing of `query`.
Task<Result<RunningObject>> read_running_object(const StatusQuery& query, Json row);

}  // namespace spate
