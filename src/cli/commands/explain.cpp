// `spate explain NAME` prints why one ScaledObject or ScaledJob has its current size: its triggers' readings, the
// reasons, what happens next, and its recent history.

#include <algorithm>

#include "base/text.h"
#include "cli/status/object_names.h"
#include "cli/text/output.h"

namespace spate::commands {
namespace {

constexpr size_t kMaxListed = 10;

using Lines = std::vector<std::string>;

std::string section(std::string_view heading, const Lines& lines) {
  std::string text = lines.empty() ? "" : fmt::format("\n{}\n", heading);
  for (const std::string& line : lines) text += "  " + shown(line) + "\n";
  return text;
}

Lines sentences(JsonView list) {
  Lines lines;
  for (const auto sentence : list.items()) lines.push_back(sentence.string());
  return lines;
}

Lines trigger_lines(JsonView triggers) {
  Lines lines;
  for (const auto trigger : triggers.items()) {
    const std::string name = trigger["name"].is_string() ? fmt::format("{}: ", trigger["name"].text()) : "";
    lines.emplace_back(trim(fmt::format("{}{} {}", name, trigger["type"].text(), trigger["source"].text())));
    lines.push_back("  " + trigger["text"].string());
  }
  return lines;
}

// A line for each of the latest decisions or events, the newest first.
Lines history_lines(JsonView past, WallTime now) {
  const auto items = past.items();
  Lines lines;
  for (auto it = items.rbegin(); it != items.rend() && lines.size() < kMaxListed; ++it) {
    const auto from = (*it)["from"].integer();
    const auto to = (*it)["to"].integer();
    const std::string what = from && to && from != to ? fmt::format("{} to {}", *from, *to) : (*it)["state"].string();
    lines.push_back(fmt::format("{:>6} ago  {:<{}}{}", age_of((*it)["at"], now), what, what.empty() ? 0 : 13,
                                (*it)["reason"].text()));
  }
  return lines;
}

std::string format_explanation(JsonView object, WallTime own_now) {
  const WallTime now = parse_rfc3339(object["now"].text()).value_or(own_now);
  const JsonView explanation = object["explanation"];
  const std::string scales =
      object["scales"].is_string() ? fmt::format(", which scales {}", object["scales"].text()) : "";
  return shown(fmt::format("{} {}/{}{}", object["kind"].text(), object["namespace"].text(), object["name"].text(),
                           scales)) +
         "\n" + shown(fmt::format("{}: {}", object["state"].text(), explanation["summary"].text())) + "\n" +
         section("Triggers", trigger_lines(object["triggers"])) +
         section("Wait target", sentences(explanation["wait"])) + section("Why", sentences(explanation["why"])) +
         section("Next", sentences(explanation["next"])) +
         section("Recent decisions", history_lines(object["decisions"], now)) +
         section("Recent events", history_lines(object["events"], now));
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
  const Lines parts = split(typed, '/');
  if (parts.size() < 2) return {};
  const std::string& prefix = parts[parts.size() - 2];
  const Lines kinds = split(
      "so scaledobject scaledobjects sj scaledjob scaledjobs deploy deployment deployments sts "
      "statefulset statefulsets",
      ' ');
  const bool is_name = prefix.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
  return is_name && std::ranges::count(kinds, prefix) == 0 ? prefix : "";
}

class Explain final : public Command {
 public:
  Explain() : Command("explain", "Say why an object has the size it has, and what happens next") {}

  std::vector<Flag> flags() override {
    return concat(
        options_.flags("json, yaml"),
        {required(
            {"NAME", "A ScaledObject, a ScaledJob or the workload that one scales, as NAME or KIND/NAME", &words_})});
  }

  int run() override {
    return with_status_query(options_, {"json", "yaml"}, [this](const StatusQuery& query) { return show(query); });
  }

 private:
  Task<Result<>> show(const StatusQuery& query) {
    // kubectl takes KIND NAME too.
    const std::string typed = join(words_, "/");
    const std::string ns = options_.cluster.ns.empty() && !query.ns.empty() ? namespace_in(typed) : "";
    Result<Listing> found = Listing();
    if (!ns.empty()) found = co_await query.provider.list(ns);
    // The prefix may also be a custom kind, as in rollout/mailer.
    if (!found || std::ranges::none_of(found->rows, [&](const Json& row) { return is_named(row, typed); }))
      found = co_await query.provider.list(query.ns);
    CO_TRY(const Listing listing, std::move(found));
    CO_TRY(const auto rows, co_await rows_named(query, listing.rows, typed));
    if (rows.size() > 1) {
      Lines choices;
      for (size_t i = 0; i < std::min(rows.size(), kMaxListed); ++i) choices.push_back(arguments_for(rows[i], rows));
      co_return fail("{} objects go by {}: choose {}", rows.size(), quote(typed), join(choices, " or "));
    }
    CO_TRY(Json object, co_await query.provider.detail(rows.front()));
    std::ranges::for_each(listing.notices, print_notice);
    object.set("live", object["events"].is_null()).set("notices", Json::strings(listing.notices));
    const Loop& loop = co_await ThisLoop();
    print_out(options_.output.empty() ? format_explanation(object, loop.wall()) : as_data(object, options_.output));
    co_return {};
  }

  QueryOptions options_;
  std::vector<std::string> words_;
};

}  // namespace

void explain(Commands& all) { all.push_back(std::make_unique<Explain>()); }

}  // namespace spate::commands
