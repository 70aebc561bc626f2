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
         section("Workers", sentences(explanation["workers"])) +
         section("Triggers", trigger_lines(object["triggers"])) +
         section("Wait target", sentences(explanation["wait"])) + section("Why", sentences(explanation["why"])) +
         section("Next", sentences(explanation["next"])) +
         section("Recent decisions", history_lines(object["decisions"], now)) +
         section("Recent events", history_lines(object["events"], now));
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
    CO_TRY(const NamedObject named, co_await one_named(query, join(words_, "/"), !options_.cluster.ns.empty()));
    CO_TRY(Json object, co_await query.provider.detail(named.row));
    std::ranges::for_each(named.notices, print_notice);
    object.set("live", object["events"].is_null()).set("notices", Json::strings(named.notices));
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
