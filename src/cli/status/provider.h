#pragma once

#include "base/json.h"
#include "base/task.h"

namespace spate {

// ScaledObjects and ScaledJobs, each as a row in the JSON format of the controller's live API.
struct Listing {
  bool live = true;                  // False if any row comes from the stored status, which has no readings.
  std::vector<std::string> notices;  // Sentences about the whole listing, such as what it lacks.
  std::vector<Json> rows;
};

// A source of the state that `spate status` and `spate explain` print: a running spate process, or the cluster's stored
// objects.
class StatusProvider {
 public:
  virtual ~StatusProvider() = default;

  // An empty `ns` means all namespaces.
  virtual Task<Result<Listing>> list(std::string ns) = 0;
  // Takes a row of the last listing, and returns the live API's full object, or as much of that as is known.
  virtual Task<Result<Json>> detail(Json row) = 0;
  // Gets a path below /api/v1/ from the process that has the object in `row`.
  virtual Task<Result<Json>> ask_process(Json row, std::string path) = 0;
};

}  // namespace spate
