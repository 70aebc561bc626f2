#include "advise/question.h"

#include <algorithm>

#include "base/text.h"
#include "simulate/surroundings.h"

namespace spate::advise {

using namespace simulate;

Result<Variant> Question::variant(const Edits& edits, std::optional<Pace> forced_pace) const {
  const bool has_own_pace = !object.json["metadata"]["annotations"]["spate.sh/pace"].is_null();
  if (!forced_pace && !has_own_pace) forced_pace = pace;
  TRY(Variant edited, make_variant(object, to_settings(edits), forced_pace, trigger, catalog));
  const auto known = problems_of(object, catalog);
  for (const FileProblem& found : problems_of(edited.manifest, catalog)) {
    // The words of an old warning may change with the edit, so only the fields are compared.
    const auto is_same = [&](const FileProblem& old) { return old.problem.field == found.problem.field; };
    if (std::ranges::none_of(known, is_same)) return fail("{}", found.problem.text());
  }
  add_surroundings(edited, manifests, experiment.load, grace);
  return edited;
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
