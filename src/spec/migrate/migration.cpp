// Rewrites the outdated objects in a manifest file for `spate migrate`, and keeps the text of the others.

#include "spec/migrate/migration.h"

#include <algorithm>
#include <set>
#include <span>

#include "base/text.h"
#include "spec/fields/fields.h"
#include "spec/yaml/yaml.h"

namespace spate {
namespace {

using FieldSet = std::set<std::string>;

// The fields that a cluster adds to an object, which appear in the output of `kubectl get -o yaml`.
constexpr const char* kServerFields[] = {"metadata.uid",
                                         "metadata.resourceVersion",
                                         "metadata.creationTimestamp",
                                         "metadata.generation",
                                         "metadata.selfLink",
                                         "metadata.managedFields",
                                         "metadata.finalizers",
                                         "metadata.annotations.kubectl.kubernetes.io/last-applied-configuration",
                                         "status"};

// Copies `value`, whose path is `field`, leaving out the fields whose paths are in `unwanted`.
Json without(JsonView value, const std::string& field, const FieldSet& unwanted) {
  Json kept = value.is_object() ? Json::object() : value.is_array() ? Json::array() : Json(value);
  for (size_t index = 0; const JsonView item : value.items())
    kept.push(without(item, fmt::format("{}[{}]", field, index++), unwanted));
  for (const auto& [key, member] : value.members()) {
    if (const std::string inner = member_field(field, key); !unwanted.contains(inner))
      kept.set(key, without(member, inner, unwanted));
  }
  return kept;
}

// Reading adds a default namespace to a manifest that has none, and that must not appear in the output.
FieldSet fields_added_on_reading(const Manifest& manifest) {
  return manifest.lines.contains("metadata.namespace") ? FieldSet() : FieldSet{"metadata.namespace"};
}

// Reports KEDA 1.x authentication parameters that are no longer read. They cannot be converted here, because their
// values are in Secrets.
void check_old_parameters(JsonView spec, Problems& notes) {
  for (const char* list : {"secretTargetRef", "env"}) {
    for (size_t index = 0; const JsonView entry : spec[list].items()) {
      const std::string field = fmt::format("spec.{}[{}].parameter", list, index++);
      if (entry["parameter"].text() == "authMode") {
        notes.error(field, "kafka no longer reads authMode, and its value is not in this object",
                    "replace it with the parameters sasl (none, plaintext, scram_sha256 or scram_sha512) and tls "
                    "(enable or disable)");
      } else if (entry["parameter"].text() == "apiHost") {
        notes.error(field, "rabbitmq no longer reads apiHost",
                    "for a trigger that now has protocol: http, pass it as host instead");
      }
    }
  }
}

// Prepares a KEDA 1.x object for output. It was already converted when it was read, and its problems list the changes.
std::optional<Json> finish_keda_v1(const Manifest& manifest, Problems& notes) {
  const auto& problems = manifest.problems.all();
  const auto conversion = std::ranges::find(problems, ProblemCode::converted_from_keda_v1, &Problem::code);
  if (conversion == problems.end()) return std::nullopt;
  notes.warning("", "is converted: " + conversion->fix, "");
  FieldSet unwanted = fields_added_on_reading(manifest);
  for (const Problem& problem : problems) {
    if (problem.code != ProblemCode::unknown_field) continue;
    notes.warning(problem.field, "had no effect and a cluster would refuse it, so it is left out", problem.fix);
    unwanted.insert(problem.field);
  }
  check_old_parameters(manifest.json["spec"], notes);
  return without(manifest.json, "", unwanted).erase("status");
}

Json convert_workload(const Manifest& manifest, Problems& notes) {
  Json spec(manifest.json["spec"]);
  std::string changes = "write apiVersion: apps/v1, which has other defaults for rollouts";
  if (spec["selector"].is_null()) {
    spec.set("selector", Json::object({{"matchLabels", spec["template"]["metadata"]["labels"]}}));
    changes += "; add the selector that was implied";
  }
  if (!spec["rollbackTo"].is_null()) changes += "; remove rollbackTo";
  notes.warning("", "is converted: " + changes, "");
  return Json(manifest.json).set("apiVersion", "apps/v1").set("spec", spec.erase("rollbackTo"));
}

// Returns nothing if the manifest stays as it is, and null if it is left out.
std::optional<Json> convert(const Manifest& manifest, const HttpAddOn& add_on, Problems& notes) {
  const ObjectKey& key = manifest.key;
  std::optional<Json> converted = add_on.convert(manifest, notes);
  if (converted) {
    if (converted->is_null()) return converted;
    converted = without(*converted, "", fields_added_on_reading(manifest));
  } else if (key.kind == "HorizontalPodAutoscaler" && key.api_version.starts_with("autoscaling/")) {
    converted = convert_hpa(manifest.json, notes);
  } else if (!is_removed_workload_version(key.api_version)) {
    converted = finish_keda_v1(manifest, notes);
  } else if (key.kind == "Deployment" || key.kind == "ReplicaSet" || key.kind == "StatefulSet") {
    converted = convert_workload(manifest, notes);
  } else {
    notes.warning("apiVersion", "no longer exists, and this kind is left as it is", "convert it with kubectl-convert");
  }
  if (!converted) return std::nullopt;
  std::vector<std::string> dropped;
  for (const std::string field : kServerFields) {
    if (manifest.lines.contains(field) && field != "status") dropped.push_back(field);
  }
  if (!dropped.empty()) notes.warning("", "what the server had added is left out: status, " + join(dropped, ", "), "");
  return without(*converted, "", {std::begin(kServerFields), std::end(kServerFields)});
}

// The lines from one `---` to the next.
struct Chunk {
  int first_line = 1;
  std::vector<std::string_view> lines;
};

bool is_marker(std::string_view line, std::string_view marker) {
  return line.starts_with(marker) && trim(line.substr(marker.size(), 1)).empty();
}

std::vector<Chunk> split_documents(std::string_view text) {
  std::vector<Chunk> chunks(1);
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (is_marker(line, "---")) chunks.push_back({number});
    if (!line.starts_with("%YAML")) chunks.back().lines.push_back(line);
  }
  return chunks;
}

std::string as_written(const Chunk& chunk) {
  std::string text = is_marker(chunk.lines.front(), "---") ? "" : "---\n";
  for (const auto line : chunk.lines) text.append(line).push_back('\n');
  return text;
}

// Appends the comments above the object to `text`. Returns the line of the first comment that is lost, or 0.
int keep_comments(const Chunk& chunk, std::string& text) {
  bool above = true;
  for (int number = chunk.first_line; const auto line : chunk.lines) {
    if (above && trim(line).starts_with('#')) {
      text.append(trim(line)).push_back('\n');
    } else if (line.starts_with('#') || line.contains(" #") || line.contains("\t#")) {
      return number;
    } else if (!trim(line).empty() && !is_marker(line, "---")) {
      above = false;
    }
    ++number;
  }
  return 0;
}

FileProblem warning_at(const std::string& file, int line, std::string cause) {
  return {file, line, "", {.cause = std::move(cause), .severity = Severity::warning}};
}

// Appends a chunk's manifests to the output: as written if none was converted, and otherwise as new YAML.
void add_chunk(const Chunk& chunk, std::span<const Manifest> manifests, const HttpAddOn& add_on,
               MigrationResult& result) {
  std::vector<std::string> documents;
  bool rewritten = chunk.lines.empty();
  for (const Manifest& manifest : manifests) {
    Problems notes;
    const auto converted = convert(manifest, add_on, notes);
    for (const Problem& note : notes.all()) result.notes.push_back(manifest.locate(note));
    ++(converted ? result.converted : result.unchanged);
    rewritten = rewritten || converted;
    if (converted && converted->is_null()) continue;
    documents.push_back(to_yaml(converted.value_or(without(manifest.json, "", fields_added_on_reading(manifest)))));
  }
  if (!rewritten) {
    result.text += as_written(chunk);
  } else if (!documents.empty()) {
    result.text += "---\n";
    if (const int line = keep_comments(chunk, result.text); line > 0)
      result.notes.push_back(
          warning_at(manifests.front().file, line, "comments within a converted object are left out"));
    result.text += join(documents, "---\n");
  }
}

}  // namespace

MigrationResult migrate(const std::string& file, std::string_view text, const HttpAddOn& add_on) {
  const ManifestFile parsed = parse_manifests(file, text);
  MigrationResult result{.notes = parsed.problems, .unreadable = !parsed.problems.empty()};
  if (result.unreadable) return result;
  std::span<const Manifest> rest = parsed.manifests;
  // Text in UTF-16, or with lines that end in a bare CR, cannot be copied to the output, so it is all rewritten.
  const std::string plain = replace_all(std::string(text.substr(text.starts_with("\ufeff") ? 3 : 0)), "\r\n", "\n");
  if (plain.contains('\0') || plain.contains('\r')) {
    result.notes.push_back(warning_at(file, 0, "is written anew in UTF-8, without its comments"));
    add_chunk({}, rest, add_on, result);
    return result;
  }
  for (const Chunk& chunk : split_documents(plain)) {
    const auto past = std::ranges::find_if(rest, [&](const Manifest& manifest) {
      return manifest.line_of("") >= chunk.first_line + std::ssize(chunk.lines);
    });
    add_chunk(chunk, {rest.begin(), past}, add_on, result);
    rest = {past, rest.end()};
  }
  add_chunk({}, rest, add_on, result);
  return result;
}

}  // namespace spate
