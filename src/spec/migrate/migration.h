#pragma once

#include "spec/files/manifest_file.h"
#include "spec/migrate/http_add_on.h"

namespace spate {

// The output of `spate migrate` for one file.
struct MigrationResult {
  std::string text;  // Each document begins with `---`.
  // Warnings say what was changed, left out or left alone. Errors say what the user must still do by hand.
  std::vector<FileProblem> notes;
  int converted = 0;
  int unchanged = 0;
  bool unreadable = false;  // The input did not parse, so `text` is empty.
};

// Rewrites the outdated objects in a manifest file: KEDA 1.x objects, the objects of KEDA's HTTP add-on, HPAs on cpu
// and memory, and workloads in removed API versions. Every other document is copied unchanged. `add_on` must have been
// given the manifests of all files.
MigrationResult migrate(const std::string& file, std::string_view text, const HttpAddOn& add_on);

// Returns a ScaledObject that takes over the HPA. If the HPA cannot be converted, adds the reason to `notes` instead.
std::optional<Json> convert_hpa(JsonView hpa, Problems& notes);

// Whether this is one of the API versions for workloads that Kubernetes 1.16 removed.
bool is_removed_workload_version(std::string_view api_version);

}  // namespace spate
