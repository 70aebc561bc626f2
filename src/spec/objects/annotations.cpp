#include "spec/objects/annotations.h"

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "spec/fields/fields.h"

namespace spate {
namespace {

constexpr std::string_view kKedaPrefix = "autoscaling.keda.sh/";
constexpr std::string_view kSpatePrefix = "spate.sh/";
constexpr std::string_view kPausedReplicas = "autoscaling.keda.sh/paused-replicas";
constexpr std::string_view kMaxHold = "spate.sh/max-hold";
constexpr std::string_view kPace = "spate.sh/pace";
constexpr std::string_view kTargetWait = "spate.sh/target-wait";
constexpr std::string_view kItemTime = "spate.sh/item-time";
constexpr Duration kLongestWait = 24h;

// As in KEDA, an annotation that is present counts as true unless its value parses as false.
bool is_on(const Fields& annotations, std::string_view name, Problems& problems) {
  const std::string key = std::string(kKedaPrefix).append(name);
  if (annotations[key].is_null()) return false;
  const auto value = parse_boolean(trim(annotations[key].text()));
  if (!value)
    problems.warning(annotations.path(key), quote(annotations[key].text()) + " counts as true",
                     "write \"true\" or \"false\"");
  return value.value_or(true);
}

std::optional<Duration> parse_with_unit(const Fields& annotations, std::string_view key, std::string_view fix) {
  if (annotations[key].is_null()) return std::nullopt;
  const std::string_view text = trim(annotations[key].text());
  // A bare number is refused, because one reader takes it for seconds and another for milliseconds.
  const bool has_unit = text == "0" || !parse_number(text);
  const auto duration = has_unit ? parse_duration(text) : std::nullopt;
  if (!duration) annotations.error(key, "must be a duration with a unit, got " + quote(text), std::string(fix));
  return duration;
}

// Returns zero for an annotation that is absent or wrong.
Duration parse_wait_setting(const Fields& annotations, std::string_view key, Duration shortest) {
  const auto duration = parse_with_unit(annotations, key, "write it as in \"30s\" or \"5m\"");
  if (!duration) return {};
  if (*duration >= shortest && *duration <= kLongestWait) return *duration;
  annotations.error(key,
                    fmt::format("must be from {} to {}, got {}", describe(shortest), describe(kLongestWait),
                                quote(annotations[key].text())),
                    "write a duration in that range, or remove the annotation");
  return {};
}

// The fix for an annotation that seems meant for KEDA or spate, but that neither reads. Empty for any other.
std::string fix_for_unknown(std::string_view key) {
  static const std::vector<std::string> kedas{"paused", "paused-replicas", "paused-scale-in", "paused-scale-out",
                                              "force-activation"};
  static const std::vector<std::string> spates{"target-wait", "item-time", "max-hold", "pace"};
  const std::string_view prefix = key.substr(0, key.find('/') + 1);
  const std::string_view name = key.substr(prefix.size());
  const bool is_spates = std::ranges::count(spates, name) > 0;
  if (prefix == kSpatePrefix)
    return is_spates ? "" : suggest(name, spates, "remove it, or use one of " + join(spates, ", "));
  if (is_spates && (prefix.starts_with("spate") || prefix == kKedaPrefix || key == "target-wait"))
    return fmt::format("did you mean \"{}{}\"?", kSpatePrefix, name);
  return prefix == kKedaPrefix && std::ranges::count(kedas, name) == 0 ? suggest(name, kedas, "remove it") : "";
}

void warn_of_unknown_annotations(JsonView annotations, const Fields& fields, Problems& problems) {
  for (const auto& [key, value] : annotations.members()) {
    if (std::string fix = fix_for_unknown(key); !fix.empty())
      problems.warning(fields.path(key), "unknown annotation, which has no effect", std::move(fix),
                       ProblemCode::unknown_key);
  }
}

void warn_of_unused_wait_settings(const Annotations& parsed, const Fields& fields, Problems& problems) {
  if (parsed.target_wait > 0s && parsed.pace == Pace::keda) {
    problems.warning(fields.path(kTargetWait), "has no effect with spate.sh/pace: keda",
                     "remove one of the two annotations");
  }
  if (parsed.item_time > 0s && fields[kTargetWait].is_null()) {
    problems.warning(fields.path(kItemTime), "does not affect scaling without a wait target",
                     "add spate.sh/target-wait, or remove this annotation");
  }
}

}  // namespace

Annotations parse_annotations(JsonView annotations, Problems& problems) {
  const Fields fields(annotations, "metadata.annotations", problems);
  Annotations parsed{.paused = is_on(fields, "paused", problems),
                     .scale_in_paused = is_on(fields, "paused-scale-in", problems),
                     .scale_out_paused = is_on(fields, "paused-scale-out", problems),
                     .force_activation = is_on(fields, "force-activation", problems)};
  if (const auto pinned = annotations[kPausedReplicas]; !pinned.is_null()) {
    parsed.paused = true;
    const auto count = parse_integer(trim(pinned.text()));
    if (count && *count >= 0 && *count <= std::numeric_limits<int>::max()) {
      parsed.paused_replicas = static_cast<int>(*count);
    } else {
      fields.error(kPausedReplicas, "must be a count of replicas, got " + quote(pinned.text()),
                   "write a whole number such as \"0\", or remove the annotation to resume");
    }
  }
  parsed.transfer_hpa = annotations["scaledobject.keda.sh/transfer-hpa-ownership"].text() == "true";
  if (const auto pace = fields.choice(kPace, {"fast", "keda"})) parsed.pace = static_cast<Pace>(*pace);
  parsed.max_hold =
      parse_with_unit(fields, kMaxHold, "write it as in \"90m\" or \"48h\", or \"0s\" never to hold a scale-in");
  parsed.target_wait = parse_wait_setting(fields, kTargetWait, 100ms);
  parsed.item_time = parse_wait_setting(fields, kItemTime, 1ms);
  warn_of_unused_wait_settings(parsed, fields, problems);
  warn_of_unknown_annotations(annotations, fields, problems);
  return parsed;
}

}  // namespace spate
