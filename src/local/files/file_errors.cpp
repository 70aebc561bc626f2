#include "local/files/file_errors.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"

namespace spate {
namespace {

constexpr size_t kMostMistakes = 100;
constexpr size_t kMostPerObject = 3;
constexpr size_t kLongestText = 1000;

using Errors = std::vector<const FileProblem*>;

RunFiles::Mistake mistake_of(const FileProblem& found) {
  const Problem& problem = found.problem;
  return {.file = printable(found.file, kLongestText),
          .line = found.line,
          .object = found.object,
          .cause = printable(Problem{problem.field, problem.cause}.text(), kLongestText),
          .fix = printable(join(split(problem.fix, '\n'), " "), kLongestText)};
}

// The errors on one line. Those that are not in `subject` itself name their object.
std::string describe(const Errors& errors, const ObjectKey& subject) {
  std::vector<std::string> texts;
  for (size_t i = 0; i < std::min(errors.size(), kMostPerObject); ++i) {
    RunFiles::Mistake mistake = mistake_of(*errors[i]);
    if (mistake.object == subject.text()) mistake.object.clear();
    texts.push_back(mistake.text());
  }
  if (errors.size() > texts.size()) texts.push_back(fmt::format("and {} more", errors.size() - texts.size()));
  return join(texts, "; ");
}

// The objects without which a ScaledObject or ScaledJob does not do what it says.
struct Parts {
  std::optional<ObjectKey> workload;
  std::set<ObjectKey> authentications;
};

Parts parts_of(const Manifest& manifest) {
  Parts parts;
  std::vector<TriggerSpec> triggers;
  if (manifest.key.kind == "ScaledObject") {
    ScaledObject object = scaled_object_of(manifest);
    parts.workload = object.target;
    triggers = std::move(object.triggers);
  } else {
    triggers = scaled_job_of(manifest).triggers;
  }
  for (const TriggerSpec& trigger : triggers) {
    if (!trigger.authentication) continue;
    const auto& [name, cluster_wide] = *trigger.authentication;
    parts.authentications.insert({std::string(kKedaApiVersion),
                                  cluster_wide ? "ClusterTriggerAuthentication" : "TriggerAuthentication",
                                  cluster_wide ? "" : manifest.key.ns, name});
  }
  return parts;
}

// Sorts the errors of one DesiredState. It names objects by their text, which leaves out the apiVersion, so that an
// error in that field is found too.
class Sorter {
 public:
  explicit Sorter(const DesiredState& desired) : desired_(desired) {
    for (const FileProblem& found : desired.problems) {
      if (found.problem.severity != Severity::error) continue;
      by_object_[found.object].push_back(&found);
      by_file_[found.file].push_back(&found);
    }
    for (const Manifest& manifest : desired.manifests) in_use_[manifest.key.text()] = &manifest;
    for (const ScaledObject& object : desired.scaled_objects) running_.insert(RunFiles::key_of(object.meta));
    for (const auto& [key, job] : desired.scaled_jobs) running_.insert(RunFiles::key_of(job.object.meta));
  }

  FileErrors sort() && {
    std::set<std::string> seen;
    for (const auto* manifests : {&desired_.manifests, &desired_.refused}) {
      for (const Manifest& manifest : *manifests) {
        const ObjectKey& key = manifest.key;
        const bool is_scaler = key.kind == "ScaledObject" || key.kind == "ScaledJob";
        // A valid manifest with another apiVersion is another project's.
        const bool is_ours = key.api_version == kKedaApiVersion || manifests == &desired_.refused;
        if (is_scaler && is_ours && !key.name.empty() && seen.insert(name_of(key)).second) add(manifest);
      }
    }
    auto& mistakes = sorted_.running.mistakes;
    for (const FileProblem& found : desired_.problems) {
      if (found.problem.severity == Severity::error && !shown_.contains(&found) && mistakes.size() < kMostMistakes)
        mistakes.push_back(mistake_of(found));
    }
    return std::move(sorted_);
  }

 private:
  static std::string name_of(const ObjectKey& key) { return RunFiles::key_of({key.kind, key.ns, key.name}); }

  void add(const Manifest& manifest) {
    const ObjectKey& key = manifest.key;
    const Parts parts = parts_of(manifest);
    // An error in an authentication also shows in the objects that use it, but with no line of its own. So it is first.
    std::vector<ObjectKey> keys(parts.authentications.begin(), parts.authentications.end());
    keys.push_back(key);
    if (parts.workload) keys.push_back(*parts.workload);
    if (!running_.contains(name_of(key))) return sorted_.invalid.push_back({&manifest, show(errors_in(keys), key)});

    std::erase_if(keys, [&](const ObjectKey& part) { return !desired_.outdated.contains(part); });
    if (const Errors errors = errors_in(keys); !errors.empty())
      sorted_.running.refused_edits[name_of(key)] = show(errors, key);
    keys.assign(parts.authentications.begin(), parts.authentications.end());
    std::erase_if(keys, [&](const ObjectKey& part) { return in_use_.contains(part.text()); });
    if (const Errors errors = errors_in(keys); !errors.empty())
      sorted_.running.invalid_authentications[name_of(key)] = describe(errors, key);
  }

  // Describes errors that an object's state will show, so that they are not repeated in `mistakes`.
  std::string show(const Errors& errors, const ObjectKey& subject) {
    for (size_t i = 0; i < std::min(errors.size(), kMostPerObject); ++i) {
      if (!errors[i]->object.empty()) shown_.insert(errors[i]);
    }
    return describe(errors, subject);
  }

  Errors errors_in(const std::vector<ObjectKey>& keys) const {
    Errors all;
    for (const ObjectKey& key : keys) {
      for (const FileProblem* error : errors_of(key)) {
        if (all.size() > kMostPerObject || std::ranges::count(all, error) == 0) all.push_back(error);
      }
    }
    return all;
  }

  // An object that is kept although it has no error is one that the errors of its file may be hiding.
  Errors errors_of(const ObjectKey& key) const {
    if (const auto own = by_object_.find(key.text()); own != by_object_.end()) return own->second;
    if (!desired_.outdated.contains(key)) return {};
    const auto kept = in_use_.find(key.text());
    const auto in_file = kept == in_use_.end() ? by_file_.end() : by_file_.find(kept->second->file);
    return in_file == by_file_.end() ? Errors() : in_file->second;
  }

  const DesiredState& desired_;
  std::map<std::string, Errors> by_object_;
  std::map<std::string, Errors> by_file_;
  std::map<std::string, const Manifest*> in_use_;
  std::set<std::string> running_;
  std::set<const FileProblem*> shown_;
  FileErrors sorted_;
};

}  // namespace

FileErrors sort_errors(const DesiredState& desired) {
  return desired.count_errors() == 0 ? FileErrors() : Sorter(desired).sort();
}

}  // namespace spate
