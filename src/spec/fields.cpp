#include "spec/fields.h"

#include <algorithm>

#include "base/text.h"

namespace spate {

std::optional<int> Fields::count(std::string_view key, int least, int most) const {
  const auto value = object_[key].integer();
  if (!value) return std::nullopt;
  if (*value >= least && *value <= most) return static_cast<int>(*value);
  const std::string bound = *value < least ? fmt::format("at least {}", least) : fmt::format("at most {}", most);
  error(key, fmt::format("must be {}, got {}", bound, *value), "set it to " + bound);
  return std::nullopt;
}

std::optional<Duration> Fields::seconds(std::string_view key, int least, int most) const {
  const auto value = count(key, least, most);
  return value ? std::optional<Duration>(std::chrono::seconds(*value)) : std::nullopt;
}

std::optional<size_t> Fields::choice(std::string_view key, const std::vector<std::string>& choices) const {
  const auto text = object_[key].text();
  if (text.empty()) return std::nullopt;
  if (const auto found = std::ranges::find(choices, text); found != choices.end()) return found - choices.begin();
  error(key, fmt::format("must be one of {}, got {}", join(choices, ", "), quote(text)),
        suggest(text, choices, "use one of those"));
  return std::nullopt;
}

void Fields::error(std::string_view key, std::string cause, std::string fix) const {
  problems_.error(path(key), std::move(cause), std::move(fix));
}

}  // namespace spate
