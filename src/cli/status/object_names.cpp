#include "cli/status/object_names.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/text.h"

namespace spate {
namespace {

constexpr size_t kMostChoices = 10;

std::string_view kind_called(const std::string& word) {
  const std::string kind = word.substr(0, word.find('.'));
  if (kind == "so" || kind == "scaledobject" || kind == "scaledobjects") return "ScaledObject";
  return kind == "sj" || kind == "scaledjob" || kind == "scaledjobs" ? "ScaledJob" : "";
}

std::string_view last_part(std::string_view typed) { return typed.substr(typed.rfind('/') + 1); }

// Whether `typed` names the row's target. "Deployment shop/mailer" matches mailer, deployment/mailer and deploy/mailer.
bool names_target(JsonView row, std::string_view typed) {
  const std::string target = to_lower(row["scales"].text());
  std::string kind = typed.contains('/') ? to_lower(typed.substr(0, typed.find_first_of("/."))) : "";
  if (kind == "sts") kind = "statefulset";
  if (kind.ends_with('s')) kind.pop_back();
  return !target.empty() && last_part(target) == last_part(typed) && target.starts_with(kind);
}

std::vector<Json> select(const std::vector<Json>& rows, std::string_view typed) {
  std::vector<Json> found;
  std::ranges::copy_if(rows, std::back_inserter(found), [&](const Json& row) { return is_named(row, typed); });
  if (found.empty())
    std::ranges::copy_if(rows, std::back_inserter(found), [&](const Json& row) { return names_target(row, typed); });
  return found;
}

std::string suggest_name(const std::vector<Json>& rows, std::string_view typed) {
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (const Json& row : rows) names.push_back(row["name"].string());
  auto near = nearest(last_part(typed), names);
  const auto longer =
      std::ranges::find_if(names, [&](const std::string& name) { return name.contains(last_part(typed)); });
  if (!near && longer != names.end()) near = *longer;
  return near ? fmt::format("did you mean {}?", quote(*near)) : "";
}

// The arguments that select `row` alone from the objects in `all`, which share a name.
std::string arguments_for(JsonView row, const std::vector<Json>& all) {
  const auto differs = [&](std::string_view field) {
    return std::ranges::any_of(all, [&](const Json& other) { return other[field] != row[field]; });
  };
  return fmt::format("`{}/{}{}{}`", to_lower(row["kind"].text()), row["name"].text(),
                     differs("namespace") ? " -n " + row["namespace"].string() : "",
                     differs("server") ? " --server " + row["server"].string() : "");
}

// The namespace in a typed name, such as "shop" in "shop/mailer". Empty if there is no prefix, or if the prefix is a
// well-known kind.
std::string namespace_in(const std::string& typed) {
  const auto parts = split(typed, '/');
  if (parts.size() < 2) return {};
  const std::string& prefix = parts[parts.size() - 2];
  const auto kinds = split(
      "so scaledobject scaledobjects sj scaledjob scaledjobs deploy deployment deployments sts "
      "statefulset statefulsets",
      ' ');
  const bool is_name = prefix.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
  return is_name && std::ranges::count(kinds, prefix) == 0 ? prefix : "";
}

}  // namespace

Result<ObjectMeta> parse_object_name(const std::string& typed, std::string ns) {
  ObjectMeta object{"ScaledObject", std::move(ns), std::string(last_part(typed))};
  if (object.name.empty()) return fail("{} lacks the object's name", quote(typed));
  for (const std::string& part : split(typed.substr(0, typed.size() - object.name.size()), '/')) {
    if (const std::string_view kind = kind_called(to_lower(part)); !kind.empty()) {
      object.kind = kind;
    } else if (namespace_in(part + "/" + object.name).empty()) {
      return fail("give the ScaledObject's or ScaledJob's own name, as [scaledjob/][NAMESPACE/]NAME, not {}",
                  quote(typed));
    } else if (!object.ns.empty() && object.ns != part) {
      return fail("two namespaces are given: {} and {}", quote(object.ns), quote(part));
    } else {
      object.ns = part;
    }
  }
  return object;
}

bool is_named(JsonView row, std::string_view typed) {
  if (row["name"].text() != last_part(typed)) return false;
  const auto fits = [&](const std::string& part) {
    return kind_called(to_lower(part)) == row["kind"].text() || part == row["namespace"].text();
  };
  return std::ranges::all_of(split(typed.substr(0, typed.size() - last_part(typed).size()), '/'), fits);
}

std::string short_name(JsonView row) {
  return (row["kind"].text() == "ScaledJob" ? "scaledjob/" : "") + row["name"].string();
}

Task<Result<std::vector<Json>>> rows_named(const StatusQuery& query, const std::vector<Json>& rows, std::string typed) {
  if (auto found = select(rows, typed); !found.empty()) co_return found;
  std::string hint;
  if (!query.ns.empty()) {
    const auto everywhere = co_await query.provider.list("");
    const auto elsewhere = everywhere ? select(everywhere->rows, typed) : std::vector<Json>();
    if (!elsewhere.empty()) hint = fmt::format("there is one with -n {}", elsewhere.front()["namespace"].text());
  }
  if (hint.empty()) hint = suggest_name(rows, typed);
  co_return fail("no ScaledObject or ScaledJob {}{}; {}", quote(typed),
                 query.ns.empty() ? "" : " in namespace " + quote(query.ns),
                 hint.empty() ? "`spate status -A` lists them" : hint);
}

Task<Result<NamedObject>> one_named(const StatusQuery& query, std::string typed, bool namespace_is_given) {
  const std::string ns = !namespace_is_given && !query.ns.empty() ? namespace_in(typed) : "";
  Result<Listing> found = Listing();
  if (!ns.empty()) found = co_await query.provider.list(ns);
  // The prefix may also be a custom kind, as in rollout/mailer.
  if (!found || std::ranges::none_of(found->rows, [&](const Json& row) { return is_named(row, typed); }))
    found = co_await query.provider.list(query.ns);
  CO_TRY(Listing listing, std::move(found));
  CO_TRY(const auto rows, co_await rows_named(query, listing.rows, typed));
  if (rows.size() == 1) co_return NamedObject{rows.front(), std::move(listing.notices)};
  std::vector<std::string> choices;
  for (size_t i = 0; i < std::min(rows.size(), kMostChoices); ++i) choices.push_back(arguments_for(rows[i], rows));
  co_return fail("{} objects go by {}: choose {}", rows.size(), quote(typed), join(choices, " or "));
}

}  // namespace spate
