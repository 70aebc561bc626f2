#pragma once

#include <variant>

#include "simulate/trigger_model.h"
#include "spec/files/manifest_file.h"
#include "spec/objects/scaled_job.h"
#include "spec/objects/schedule.h"

namespace spate::simulate {

// One configuration that `spate simulate` compares with others: a ScaledObject or ScaledJob, after any --set edits, at
// one pace. All its triggers except cron have been replaced by simulated ones.
struct Variant {
  std::string label;
  Manifest manifest;  // With the edits, and with its real triggers.
  std::variant<ScaledObject, ScaledJob> object;
  std::optional<Duration> grace;  // Replaces the WorkerModel's.
  std::vector<Schedule> schedules;
  Pace pace = Pace::fast;
  size_t loaded_trigger =
      0;  // The index of the trigger that measures the load, or the number of triggers if none does.
  TriggerModel trigger_model;
  Duration target_wait{};          // The manifest's wait target, or zero. It is kept even if it does not apply.
  bool sizes_for_wait = false;     // The wait target applies.
  std::vector<std::string> notes;  // Sentences for the user about what is not simulated.
};

// The command line's overrides of the trigger's model.
struct TriggerOverrides {
  std::string trigger;  // Name, type or index; empty for the first that can see a queue.
  std::optional<double> target;
  std::optional<TriggerModel::Counts> counts;
  std::optional<bool> pushes;
};

// Reads every manifest of a file or a folder.
Result<std::vector<Manifest>> load_all_manifests(const std::string& path);
bool is_scaled(const Manifest& manifest);
// Picks the ScaledObject or ScaledJob called `name`, which may be empty if there is only one, and refuses it if it has
// an error. `place` says in messages where the manifests come from.
Result<Manifest> choose_manifest(const std::vector<Manifest>& manifests, const std::string& place,
                                 const std::string& name, const SourceCatalog& catalog);
// Checks the manifest alone. Other objects, such as Secrets, matter only for connecting to a server.
std::vector<FileProblem> problems_of(const Manifest& manifest, const SourceCatalog& catalog);

// `settings` is empty, or a value of --set such as "cooldownPeriod=60,listLength=20". A `pace` overrides the object's
// annotation.
Result<Variant> make_variant(const Manifest& manifest, std::string_view settings, std::optional<Pace> pace,
                             const TriggerOverrides& choices, const SourceCatalog& catalog);

}  // namespace spate::simulate
