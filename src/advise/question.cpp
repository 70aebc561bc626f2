#include "advise/question.h"

#include <algorithm>

#include "base/text.h"
#include "simulate/surroundings.h"

namespace spate::advise {

using namespace simulate;

namespace {

bool has_own_pace(const Manifest& object) { return !object.json["metadata"]["annotations"]["spate.sh/pace"].is_null(); }

}  // namespace

bool Question::inherits_kedas_pace() const {
  if (pace != Pace::keda || has_own_pace(object)) return false;
  const auto as_written = make_variant(object, "", {}, trigger, catalog);
  return !as_written || !as_written->sizes_for_wait;
}

Result<Variant> Question::variant(const Edits& edits, std::optional<Pace> forced_pace) const {
  if (!forced_pace && inherits_kedas_pace()) forced_pace = Pace::keda;
  TRY(Variant edited, make_variant(object, to_settings(edits), forced_pace, trigger, catalog));
  if (!forced_pace && pace == Pace::keda && !has_own_pace(edited.manifest) && !edited.sizes_for_wait)
    return fail("without its wait target the object would run at KEDA's pace");
  const auto known = problems_of(object, catalog);
  for (const FileProblem& found : problems_of(edited.manifest, catalog)) {
    // The words of an old warning may change with the edit, so only the fields are compared.
    const auto is_same = [&](const FileProblem& old) { return old.problem.field == found.problem.field; };
    if (std::ranges::none_of(known, is_same)) return fail("{}", found.problem.text());
  }
  add_surroundings(edited, manifests, experiment.load, grace);
  return edited;
}

Duration duration_annotation(const Manifest& object, std::string_view name) {
  return parse_duration(trim(object.json["metadata"]["annotations"][name].text())).value_or(0s);
}

std::string to_settings(const Edits& edits) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : edits) settings.push_back(fmt::format("{}={}", name, value));
  return join(settings, ",");
}

std::string write_duration(Duration duration) {
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(duration);
  return milliseconds >= 1s ? format_number(to_seconds(milliseconds)) + "s" : fmt::format("{}ms", milliseconds.count());
}

Duration time_to_settle(const Experiment& experiment, Duration wait) {
  return 10min + 2 * wait + experiment.workers.start_time + 10 * experiment.load.item_time;
}

}  // namespace spate::advise
