#include "simulate/settings.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <span>

#include "base/text.h"
#include "spec/crd/kinds.h"
#include "spec/yaml/yaml.h"

namespace spate::simulate {
namespace {

using Path = std::vector<std::string>;

// spate's own annotations, without their prefix.
constexpr std::string_view kAnnotations[] = {"pace", "target-wait", "item-time", "max-hold"};

// Expands the name in a --set to its full path in the manifest. A short name may be one of spate's annotations, a
// field of the spec, a part of `behavior`, or a parameter of the trigger that measures the load.
Result<Path> full_path(std::string_view typed, const Manifest& manifest, size_t trigger, const TriggerModel& model) {
  for (const std::string_view name : kAnnotations) {
    const std::string key = fmt::format("spate.sh/{}", name);
    if (typed == name || typed == key) return Path{"metadata", "annotations", key};
  }
  const Path path = split(replace_all(replace_all(std::string(typed), "[", "."), "]", ""), '.');
  if (path.empty() || path.size() > Json::kMaxDepth / 2) return fail("write it as in cooldownPeriod=60");
  const Json definition = custom_resource_definition(*keda_kind(manifest.key.kind));
  const auto schema = definition["spec"]["versions"].at(0)["schema"]["openAPIV3Schema"];
  std::map<std::string, Path> prefixes{{"spec", {}}};
  for (const auto& name : model.parameters) prefixes[name] = {"spec", "triggers", std::to_string(trigger), "metadata"};
  for (const auto& [name, field] : schema["properties"]["spec"]["properties"].members())
    prefixes[std::string(name)] = {"spec"};
  if (manifest.key.kind == "ScaledObject") {
    prefixes["behavior"] = {"spec", "advanced", "horizontalPodAutoscalerConfig"};
    prefixes["scaleUp"] = prefixes["scaleDown"] = {"spec", "advanced", "horizontalPodAutoscalerConfig", "behavior"};
  }
  if (const auto prefix = prefixes.extract(path.front())) {
    prefix.mapped().insert(prefix.mapped().end(), path.begin(), path.end());
    return prefix.mapped();
  }
  std::vector<std::string> known(std::begin(kAnnotations), std::end(kAnnotations));
  known.reserve(known.size() + prefixes.size());
  for (const auto& [name, prefix] : prefixes) known.push_back(name);
  return fail("{} is no field of the spec or parameter of the trigger; {}", quote(path.front()),
              suggest(path.front(), known, "give its whole path, as in spec.triggers[0].metadata.listLength"));
}

// Returns a copy of `node` with `value` at `path`. A null value removes the field.
Result<Json> with_value(JsonView node, std::span<const std::string> path, const Json& value) {
  if (path.empty()) return value;
  const auto index = parse_integer(path.front());
  if (!index) {
    if (value.is_null() && node[path.front()].is_null())
      return fail("the manifest has no {} to remove", quote(path.front()));
    TRY(Json member, with_value(node[path.front()], path.subspan(1), value));
    Json object(node);
    return member.is_null() ? object.erase(path.front()) : object.set(path.front(), std::move(member));
  }
  auto items = node.items();
  if (*index < 0 || *index > std::ssize(items))
    return fail("there is no item {} in a list of {}", *index, items.size());
  if (*index == std::ssize(items)) items.emplace_back();
  TRY(const Json changed, with_value(items[*index], path.subspan(1), value));
  items[*index] = changed.view();
  Json list;
  for (const auto item : items) list.push(item);
  return list;
}

// A comma begins a new setting only if a name and `=` follow it.
std::vector<std::string> split_settings(std::string_view text) {
  std::vector<std::string> settings;
  for (const auto& part : split(text, ',')) {
    if (settings.empty() || part.contains('=')) {
      settings.push_back(part);
    } else {
      settings.back() += ", " + part;
    }
  }
  return settings;
}

}  // namespace

Result<Json> apply_settings(const Manifest& manifest, std::string_view settings, size_t trigger,
                            const TriggerModel& model) {
  Json json = manifest.json;
  for (const std::string& setting : split_settings(settings)) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos) return fail("write it as in cooldownPeriod=60");
    const std::string_view name = trim(std::string_view(setting).substr(0, equals));
    const std::string_view text = trim(std::string_view(setting).substr(equals + 1));
    TRY(const Path path, full_path(name, manifest, trigger, model));
    TRY(Json value, text.empty() ? Json() : parse_yaml(text));
    const bool wants_text = std::ranges::count(path, "metadata") + std::ranges::count(path, "scalingModifiers") > 0;
    if (wants_text && value.number().has_value() + value.boolean().has_value() > 0) value = text;
    TRY(json, with_value(json, path, value));
  }
  return json;
}

bool sets_pace(std::string_view settings) {
  return std::ranges::any_of(split_settings(settings), [](std::string_view setting) {
    const std::string_view name = trim(setting.substr(0, setting.find('=')));
    return name == "pace" || name == "spate.sh/pace";
  });
}

}  // namespace spate::simulate
