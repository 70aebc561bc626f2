#include "advise/changes.h"

#include <algorithm>
#include <cctype>
#include <sstream>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "spec/fields/fields.h"
#include "spec/yaml/yaml.h"

namespace spate::advise {
namespace {

void compare(JsonView before, JsonView after, const std::string& field, const std::string& pointer,
             std::vector<Change>& changes) {
  for (size_t i = 0; i < after.items().size(); ++i)
    compare(before.at(i), after.at(i), fmt::format("{}[{}]", field, i), fmt::format("{}/{}", pointer, i), changes);
  const auto compare_member = [&](std::string_view key) {
    const JsonView old = before[key];
    const JsonView now = after[key];
    if (old == now || (old.is_null() && now.is_null())) return;
    const std::string own = pointer + "/" + replace_all(replace_all(std::string(key), "~", "~0"), "/", "~1");
    if ((old.is_object() && now.is_object()) || (old.is_array() && now.is_array()))
      return compare(old, now, member_field(field, key), own, changes);
    changes.push_back({.parent = field, .key = std::string(key), .pointer = own, .before = old, .after = now});
  };
  for (const auto& [key, value] : before.members()) {
    if (!value.is_null()) compare_member(key);
  }
  for (const auto& [key, value] : after.members()) {
    if (before[key].is_null()) compare_member(key);
  }
}

void add_yaml(char sign, const std::string& key, const Json& value, std::vector<std::string>& lines) {
  if (value.is_null()) return;
  std::istringstream yaml(to_yaml(Json::object({{key, value}})));
  for (std::string line; std::getline(yaml, line);) lines.push_back(fmt::format("  {} {}", sign, line));
}

Json operation(const char* name, const std::string& pointer, const Json& value) {
  Json step = Json::object({{"op", name}, {"path", pointer}});
  return value.is_null() ? step : step.set("value", value);
}

}  // namespace

std::vector<Change> find_changes(const Manifest& before, JsonView after) {
  std::vector<Change> changes;
  compare(before.json, after, "", "", changes);
  for (Change& change : changes) {
    const std::string field = member_field(change.parent, change.key);
    change.was_empty = change.before.is_null() && before.lines.contains(field);
    change.line = before.line_of(change.before.is_null() && !change.was_empty ? change.parent : field);
  }
  std::ranges::sort(changes, {}, [](const Change& change) { return std::tie(change.line, change.parent, change.key); });
  return changes;
}

std::vector<std::string> describe_changes(const std::vector<Change>& changes, const std::string& file) {
  std::vector<std::string> lines;
  std::string last_heading;
  for (const Change& change : changes) {
    const std::string heading = file.empty()
                                    ? fmt::format("In {}:", change.parent)
                                    : fmt::format("{}:{}, in {}:", printable(file, 4096), change.line, change.parent);
    if (std::exchange(last_heading, heading) != heading) lines.push_back(heading);
    if (change.was_empty) lines.push_back(fmt::format("  - {}:", change.key));
    add_yaml('-', change.key, change.before, lines);
    add_yaml('+', change.key, change.after, lines);
  }
  return lines;
}

std::vector<std::string> describe_shared_lines(const std::vector<Change>& changes, const Manifest& object,
                                               const std::vector<Manifest>& manifests) {
  std::vector<std::string> sentences;
  for (const Manifest& other : manifests) {
    if (other.file != object.file || other.key == object.key) continue;
    const auto is_shared = [&](const Change& change) {
      return std::ranges::any_of(other.lines, [&](const auto& entry) { return entry.second == change.line; });
    };
    if (const auto shared = std::ranges::find_if(changes, is_shared); shared != changes.end()) {
      sentences.push_back(
          fmt::format("Line {} also belongs to {}, so a change there changes both.", shared->line, other.key.text()));
    }
  }
  return sentences;
}

std::vector<std::string> kubectl_commands(const std::vector<Change>& changes, const Manifest& before,
                                          std::vector<std::string> kubectl) {
  std::vector<std::string> annotations{"--overwrite"};
  const auto annotate = [&](std::string_view key, JsonView value) {
    annotations.push_back(value.is_null() ? fmt::format("{}-", key) : fmt::format("{}={}", key, value.text()));
  };
  // A merge patch would have to repeat the whole list of triggers, with any password in it.
  Json patch;
  for (const Change& change : changes) {
    if (change.parent == "metadata.annotations") {
      annotate(change.key, change.after);
    } else if (change.parent == "metadata") {
      for (const auto& [key, value] : change.after.members()) annotate(key, value);
    } else {
      // The patch fails if someone has edited the spec since it was read.
      if (const JsonView generation = before.json["metadata"]["generation"]; patch.is_null() && !generation.is_null())
        patch.push(operation("test", "/metadata/generation", generation));
      patch.push(operation(change.after.is_null() ? "remove" : "add", change.pointer, change.after));
    }
  }
  kubectl.insert(kubectl.end(), {"-n", before.key.ns});
  const auto command = [&](const char* verb, const std::vector<std::string>& arguments) {
    std::vector<std::string> words = kubectl;
    words.insert(words.end(), {verb, to_lower(before.key.kind) + ".keda.sh", before.key.name});
    words.insert(words.end(), arguments.begin(), arguments.end());
    return shell_command(words);
  };
  std::vector<std::string> commands;
  if (!patch.is_null()) commands.push_back(command("patch", {"--type=json", "-p", patch.dump()}));
  if (annotations.size() > 1) commands.push_back(command("annotate", annotations));
  return commands;
}

std::string shell_command(const std::vector<std::string>& words) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-_./=,:@%+").contains(static_cast<char>(c));
  };
  std::vector<std::string> quoted;
  quoted.reserve(words.size());
  for (const std::string& word : words)
    quoted.push_back(
        !word.empty() && std::ranges::all_of(word, is_plain) ? word : "'" + replace_all(word, "'", R"('\'')") + "'");
  return join(quoted, " ");
}

}  // namespace spate::advise
