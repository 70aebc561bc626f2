// Loads one configuration for `spate simulate`: applies the --set edits, and swaps in simulated triggers.

#include "simulate/variant.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "engine/file_store.h"
#include "engine/triggers/configure.h"
#include "simulate/settings.h"
#include "simulate/simulated_sources.h"
#include "validate/check.h"

namespace spate::simulate {
namespace {

Result<> refuse_errors(const std::vector<FileProblem>& problems) {
  std::vector<std::string> errors;
  for (const auto& found : problems) {
    if (found.problem.severity == Severity::error) errors.push_back(found.text());
  }
  if (errors.empty()) return {};
  return fail("{}", join(errors, "\n"));
}

bool reads_clock(const SourceCatalog& catalog, const TriggerSpec& trigger) {
  return traits_of(catalog, trigger.type).reads == TriggerTraits::Reads::clock;
}

bool reads_gateway(const SourceCatalog& catalog, const TriggerSpec& trigger) {
  return traits_of(catalog, trigger.type).reads == TriggerTraits::Reads::gateway;
}

// Returns the index of the trigger that measures the load, or `triggers.size()` if only cron can scale the object.
Result<size_t> choose_trigger(const SourceCatalog& catalog, const std::vector<TriggerSpec>& triggers,
                              const std::string& wanted) {
  // Beside a trigger that measures traffic, the gateway by default only wakes the target.
  const bool skips_gateway = wanted.empty() && std::ranges::any_of(triggers, [&](const TriggerSpec& trigger) {
                               return traits_of(catalog, trigger.type).measures_traffic();
                             });
  std::vector<std::string> names;
  for (size_t index = 0; index < triggers.size(); ++index) {
    const TriggerSpec& trigger = triggers[index];
    if (reads_clock(catalog, trigger) || trigger.is_resource()) continue;
    if (skips_gateway && reads_gateway(catalog, trigger)) continue;
    if (wanted.empty() || wanted == trigger.name || wanted == trigger.type || wanted == std::to_string(index))
      return index;
    names.push_back(trigger.name.empty() ? trigger.type : trigger.name);
  }
  if (!names.empty())
    return fail("no trigger on a queue is called {}; {}", quote(wanted),
                suggest(wanted, names, "use " + join(names, " or ")));
  if (std::ranges::all_of(triggers, &TriggerSpec::is_resource))
    return fail("cpu and memory are not simulated, and there is no other trigger");
  return triggers.size();
}

// A misspelt --set would look like a setting that makes no difference, so a new unknown key is an error here.
Result<> check_edit(const Manifest& before, const Manifest& after, const SourceCatalog& catalog) {
  const auto known = problems_of(before, catalog);
  for (const auto& found : problems_of(after, catalog)) {
    const Problem& problem = found.problem;
    const bool is_new = std::ranges::find(known, problem, &FileProblem::problem) == known.end();
    if (problem.severity == Severity::error ||
        (is_new && (problem.code == ProblemCode::unknown_field || problem.code == ProblemCode::unknown_key)))
      return fail("{}", problem.text());
  }
  return {};
}

// Parses the manifest into `variant`, with its triggers still as written. Returns the index of the trigger that
// measures the load.
Result<size_t> read_object(const Manifest& manifest, const TriggerOverrides& choices, const SourceCatalog& catalog,
                           Variant& variant) {
  Problems checked_already;
  variant.manifest = manifest;
  const bool is_job = manifest.key.kind == "ScaledJob";
  if (is_job) {
    variant.object = parse_scaled_job(manifest.json, checked_already);
  } else {
    variant.object = parse_scaled_object(manifest.json, checked_already);
  }
  variant.target_wait = parse_annotations(manifest.json["metadata"]["annotations"], checked_already).target_wait;
  const auto written = is_job ? parse_triggers(manifest.json["spec"]["triggers"], checked_already)
                              : std::get<ScaledObject>(variant.object).triggers;
  TRY(const size_t index, choose_trigger(catalog, written, choices.trigger));
  variant.trigger_model = index < written.size() ? model_trigger(catalog, written[index]) : TriggerModel();
  std::visit([&](auto& object) { object.triggers = written; }, variant.object);
  return index;
}

void replace_triggers(const SourceCatalog& catalog, std::vector<TriggerSpec>& triggers, size_t loaded,
                      std::vector<std::string>& notes) {
  for (size_t index = 0; index < triggers.size(); ++index) {
    TriggerSpec& trigger = triggers[index];
    if (reads_clock(catalog, trigger)) continue;
    if (index != loaded) {
      notes.push_back(fmt::format("{} ({}) is not simulated, and reads 0", trigger_field(index), trigger.type));
      trigger.metric_type.reset();
    }
    if (reads_gateway(catalog, trigger)) {
      notes.emplace_back(index == loaded
                             ? "Each item is taken as one connection, which is open until the item is done, "
                               "is counted as in mode count, and is never refused or timed out"
                             : "The gateway would wake the target at the first connection, which may be "
                               "sooner than is shown");
    }
    trigger.type = index == loaded ? kQueueSourceType : kZeroSourceType;
    trigger.metadata.clear();
    trigger.authentication.reset();
  }
}

void override_traits(const TriggerOverrides& choices, TriggerTraits& traits) {
  using Counts = TriggerModel::Counts;
  if (choices.counts && choices.counts != traits.counts) {
    traits.counts = *choices.counts;
    // Neither of these two shows how many items wait.
    const bool hides_length = traits.counts == Counts::rate || traits.counts == Counts::in_progress;
    if (hides_length && traits.queue && !traits.queue->in_flight) traits.queue.reset();
  }
  // A rate falls even while nothing happens, so it has to be polled.
  traits.pushes = choices.pushes.value_or(traits.pushes) && traits.counts != Counts::rate;
}

// Finds out whether the variant's wait target applies, and notes why if it does not.
void check_wait_target(size_t loaded, Variant& variant) {
  if (variant.target_wait == 0s) return;
  const auto* const scaled = std::get_if<ScaledObject>(&variant.object);
  if (scaled == nullptr) {
    variant.notes.emplace_back("A wait target does not apply to a ScaledJob");
  } else if (!variant.trigger_model.traits.queue) {
    variant.notes.emplace_back("The wait target does not apply, as the load goes to no trigger that is a queue");
  } else if (scaled->triggers[loaded].in_formula) {
    variant.notes.emplace_back("The wait target does not apply to a trigger in a formula");
  } else if (variant.pace == Pace::keda) {
    variant.notes.emplace_back("At KEDA's pace the wait target is ignored, as KEDA ignores it");
  } else {
    variant.sizes_for_wait = true;
  }
}

}  // namespace

Result<std::vector<Manifest>> load_all_manifests(const std::string& path) {
  const auto files = manifest_paths(path);
  if (!files) return fail("{}: {}", printable(path), files.error().message);
  std::vector<Manifest> all;
  for (const auto& file : *files) {
    ManifestFile loaded = load_manifests(file);
    TRY_VOID(refuse_errors(loaded.problems));
    std::ranges::move(loaded.manifests, std::back_inserter(all));
  }
  return all;
}

bool is_scaled(const Manifest& manifest) {
  return manifest.key.kind == "ScaledObject" || manifest.key.kind == "ScaledJob";
}

Result<Manifest> choose_manifest(const std::vector<Manifest>& manifests, const std::string& place,
                                 const std::string& name, const SourceCatalog& catalog) {
  std::vector<const Manifest*> found;
  std::vector<std::string> names;
  for (const Manifest& manifest : manifests) {
    if (!is_scaled(manifest)) continue;
    const ObjectKey& key = manifest.key;
    names.push_back(key.name);
    if (name.empty() || name == key.name || name == key.ns + "/" + key.name) found.push_back(&manifest);
  }
  if (names.empty()) return fail("{} holds no ScaledObject or ScaledJob", printable(place));
  const std::string choose = "choose one of " + printable(join(names, ", ")) + " with --name [NAMESPACE/]NAME";
  if (found.empty())
    return fail("{} has no object {}; {}", printable(place), quote(name), suggest(name, names, choose));
  if (found.size() > 1) return fail("{} holds {} objects; {}", printable(place), found.size(), choose);
  TRY_VOID(refuse_errors(problems_of(*found.front(), catalog)));
  return *found.front();
}

std::vector<FileProblem> problems_of(const Manifest& manifest, const SourceCatalog& catalog) {
  FileStore store(FileStore::Mode::offline);
  return check_manifests({manifest}, catalog, store);
}

Result<Variant> make_variant(const Manifest& manifest, std::string_view settings, std::optional<Pace> pace,
                             const TriggerOverrides& choices, const SourceCatalog& catalog) {
  Variant variant;
  TRY(size_t loaded, read_object(manifest, choices, catalog, variant));
  if (!settings.empty()) {
    TRY(const Json json, apply_settings(manifest, settings, loaded, variant.trigger_model));
    const ManifestFile edited = parse_manifests(manifest.file, json.dump());
    TRY_VOID(refuse_errors(edited.problems));
    TRY_VOID(check_edit(manifest, edited.manifests.at(0), catalog));
    TRY(loaded, read_object(edited.manifests.at(0), choices, catalog, variant));
    if (sets_pace(settings)) pace.reset();
  }
  variant.loaded_trigger = loaded;
  TriggerModel& model = variant.trigger_model;
  if (model.target && choices.target)
    variant.notes.emplace_back("--target is not used, as the trigger has a target of its own; change that with --set");
  if (!model.target) model.target = choices.target;
  if (!model.target && !model.type.empty())
    return fail("the manifest does not hold the target of its {} trigger; give the items per replica with --target",
                model.type);
  override_traits(choices, model.traits);
  std::visit([&](auto& object) { replace_triggers(catalog, object.triggers, loaded, variant.notes); }, variant.object);
  auto* const scaled = std::get_if<ScaledObject>(&variant.object);
  auto& annotated = scaled != nullptr ? scaled->annotations.pace : std::get<ScaledJob>(variant.object).pace;
  annotated = variant.pace = pace.value_or(annotated.value_or(Pace::fast));
  check_wait_target(loaded, variant);
  return variant;
}

}  // namespace spate::simulate
