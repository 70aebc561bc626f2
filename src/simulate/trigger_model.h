#pragma once

#include "engine/ports/source.h"
#include "spec/objects/scaled_object.h"

namespace spate::simulate {

// How a manifest's trigger would measure the simulated queue: what it counts, how it is read, and its thresholds.
// `spate simulate` connects to no server, so a source built from this model takes the real trigger's place.
struct TriggerModel {
  using Counts = TriggerTraits::Counts;

  std::string type;
  std::optional<double> target;  // Empty if only the trigger's server knows it.
  std::string target_parameter;  // The parameter that holds the target, as the manifest spells it. It may be empty.
  double activation = 0;
  TriggerTraits traits;
  Duration interval{};
  std::vector<std::string> parameters;  // The names of all parameters of the trigger's type.
};

// Derives the model from the parameters and traits that the real trigger type declares. The type must be in the
// catalog.
TriggerModel model_trigger(const SourceCatalog& catalog, const TriggerSpec& trigger);

}  // namespace spate::simulate
