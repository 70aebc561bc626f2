#pragma once

#include <variant>

#include "simulate/trigger_model.h"
#include "spec/files/manifest_file.h"
#include "spec/objects/scaled_job.h"

namespace spate::simulate {

// One configuration that `spate simulate` compares with others: a ScaledObject or ScaledJob, after any --set edits, at
// one pace. All its triggers except cron have been replaced by simulated ones.
struct Variant {
  std::string label;
  std::variant<ScaledObject, ScaledJob> object;
  Pace pace = Pace::fast;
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

// Loads the ScaledObject or ScaledJob called `name` from a file or folder. `name` may be empty if there is only one.
Result<Manifest> choose_manifest(const std::string& path, const std::string& name, const SourceCatalog& catalog);

// `settings` is empty, or a value of --set such as "cooldownPeriod=60,listLength=20". A `pace` overrides the object's
// annotation.
Result<Variant> make_variant(const Manifest& manifest, std::string_view settings, std::optional<Pace> pace,
                             const TriggerOverrides& choices, const SourceCatalog& catalog);

}  // namespace spate::simulate
