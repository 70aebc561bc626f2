#pragma once

#include "simulate/trigger_model.h"
#include "spec/files/manifest_file.h"

// Edits a manifest as `spate simulate --set` asks. `settings` is that flag's value: "cooldownPeriod=60,listLength=20".
namespace spate::simulate {

// Returns the edited manifest, unchecked. `trigger` is the index of the trigger that `model` describes.
Result<Json> apply_settings(const Manifest& manifest, std::string_view settings, size_t trigger,
                            const TriggerModel& model);

bool sets_pace(std::string_view settings);

}  // namespace spate::simulate
