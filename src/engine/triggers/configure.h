#pragma once

#include "engine/ports/source.h"
#include "spec/objects/scaled_object.h"

namespace spate {

// A trigger's source, with its parameters read and checked.
struct ConfiguredSource {
  // The traits of the source's type, adjusted for its parameters. `source` must not be null.
  TriggerTraits traits() const {
    TriggerTraits refined = type->traits;
    source->refine(refined);
    return refined;
  }

  const SourceType* type = nullptr;
  std::unique_ptr<Source> source;  // Null if there was an error.
  std::vector<Secret> secrets;     // The values to redact from messages.
};

// Creates the source for a trigger, and reads and checks its parameters. It does not start the source or do any I/O.
ConfiguredSource configure_source(const SourceCatalog& catalog, const TriggerSpec& trigger, const TriggerInputs& inputs,
                                  Problems& problems);

// The traits that the trigger's type declares. A type that is not in the catalog has the default ones.
TriggerTraits traits_of(const SourceCatalog& catalog, std::string_view type);

// False if every trigger measures the target's own pods, so that none could scale the target up from zero.
bool can_be_woken(const SourceCatalog& catalog, const ScaledObject& object);
bool has_gateway_trigger(const SourceCatalog& catalog, const ScaledObject& object);
// Whether any trigger can show that the running target has no requests.
bool measures_traffic(const SourceCatalog& catalog, const ScaledObject& object);

// Whether some trigger outside the formula is a queue, so that a wait target has something to measure.
bool has_queue_trigger(const SourceCatalog& catalog, const ScaledObject& object);

// Parses a ScaledObject, and adds the warnings that depend on the traits of its triggers.
ScaledObject parse_scaled_object(JsonView manifest, const SourceCatalog& catalog, Problems& problems);

}  // namespace spate
