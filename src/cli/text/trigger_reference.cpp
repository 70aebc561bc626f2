// Writes the reference of the trigger types, as plain text for `spate triggers` and as Markdown for the manual.

#include "cli/text/trigger_reference.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "engine/triggers/trigger_names.h"

namespace spate {
namespace {

using Row = std::vector<std::string>;

constexpr std::string_view kMadeBy = "<!-- Made by `make docs` from the declarations in src/sources/types/. -->";

constexpr std::string_view kIntroduction =
    R"(These are all of KEDA's trigger types, and spate's own. `spate triggers` lists those that are supported, and `spate triggers TYPE` prints one.

A type that is not supported is refused by name. In its place, [metrics-api](#metrics-api) reads a number from any HTTP reply, and [external](#external) asks a gRPC scaler.

"Tested on" is what the end-to-end tests read: the real server, an emulator made by others, or a stand-in made for the tests, which can only be as right as the service's documentation.

A parameter takes the first value that is not blank from the places under "Read from": `metadata` is the trigger's own key, `env` the variable that `<name>FromEnv` names, and `auth` a parameter of its [TriggerAuthentication](../guides/authentication.md). A duration is milliseconds or a form such as `1m30s`, a list is `a,b`, and pairs are `a=1,b=2`. The interval is the time between polls when the manifest sets no `pollingInterval`.
)";

constexpr std::string_view kQueuesIntroduction =
    R"(A [wait target](../guides/wait-target.md) applies to these types, and to no others. The more a type tells, the sooner spate knows the item time, and the sooner it can release idle replicas.

"Length" says whether the queue's length counts only the items that wait, or also those that workers have taken. "In flight" is a separate count of the taken items, "Arrivals" a counter of the items that came, and "Oldest wait" the age of the first item that waits. "Busy workers" means that spate can ask which replicas are at work. If the server refuses or lacks a figure, spate goes on with the rest.

Without a wait target, spate still takes these figures for its count of an object's traffic, but only where they come with the usual request. So it then lacks BullMQ's arrivals, the messages in flight of an Azure queue, and all oldest waits. Of a Redis stream it has arrivals only with `lagCount`, and with `pendingEntriesCount` it does not see what waits.

A server knows of a taken item only until it is acknowledged, deleted or committed. If your workers do that before the work, as with automatic acknowledgement, a busy replica looks idle: keep the pods' grace period longer than an item, or set `behavior.scaleDown`. A database query must count the items that wait.
)";
// A type's summary may end in a paragraph that starts with these words.
constexpr std::string_view kWaitTargetNote = "With a wait target: ";

std::string code(const std::string& text) { return "`" + text + "`"; }

std::string code_list(Row items) {
  std::ranges::transform(items, items.begin(), code);
  return join(items, ", ");
}

std::string first_clause(std::string_view text) {
  text = text.substr(0, text.find('\n'));
  if (text.ends_with('.')) text.remove_suffix(1);
  return std::string(text.substr(0, std::min(text.find(". "), text.find("; "))));
}

std::string type_of(const Param& param) {
  Row parts{std::string(param.type_name())};
  const std::string_view unit = param.type_name() == "duration" ? " s" : "";
  for (const auto& [words, bound] :
       {std::pair("above", param.exclusive_minimum), {"at least", param.minimum}, {"at most", param.maximum}}) {
    if (bound) parts.push_back(fmt::format("{} {}{}", words, format_number(*bound), unit));
  }
  if (param.list_separator != ',') parts.push_back("split at " + code({param.list_separator}));
  return join(parts, ", ") + (param.allowed.empty() ? "" : ": " + code_list(param.allowed));
}

std::string places_of(const Param& param) {
  Row places;
  for (const ParamPlace place : param.places)
    places.emplace_back(place == kMetadata ? "metadata" : place == kEnv ? "env" : "auth");
  return join(places, ", ");
}

struct Entry {
  std::string names, type, default_value, places, help;
  bool operator==(const Entry&) const = default;
};

struct Entries {
  std::vector<Entry> supported;
  Row others;  // A sentence for each parameter that is refused or ignored.
  // What a trigger may not do with confined credentials. Empty if the type takes no credentials, or if a tenant cannot
  // redirect them.
  std::string confinement;
};

std::string confinement_of(const Params& params) {
  const auto is_credential = [](const Param& p) { return p.is_read_from(kAuth) && p.may_be_a_credential(); };
  if (std::ranges::none_of(params.declared(), is_credential)) return "";
  if (!params.takes_confined_credentials()) return "it cannot be used.";
  Row names;
  for (const auto& param : params.declared()) {
    if (!param.may_steer_credentials() || param.places == ParamPlaces{kAuth}) continue;
    const std::string_view safe = param.tenant_values.which;
    names.push_back(code(param.names.front()) + (safe.empty() ? "" : fmt::format(" (except {})", safe)));
  }
  return names.empty() ? "" : fmt::format("a trigger may not choose {}.", join(names, ", "));
}

Entries entries_of(const SourceType& type) {
  const auto source = type.make();
  Params params;
  source->declare(params);
  Entries entries{.confinement = confinement_of(params)};
  for (const auto& param : params.declared()) {
    const std::string names = code_list(param.names);
    if (param.type_name().empty()) {
      entries.others.push_back(
          fmt::format("{} is {}: {}", names, param.is_refused ? "refused" : "ignored with a warning", param.help));
    } else {
      const std::string otherwise = param.default_text.empty() ? "" : code(param.default_text);
      entries.supported.push_back(
          {names, type_of(param), param.is_required ? "required" : otherwise, places_of(param), param.help});
    }
  }
  return entries;
}

std::string link_to(const SourceType& type) { return fmt::format("[{0}](#{0})", type.name); }

std::string markdown_row(Row cells) {
  for (auto& cell : cells) cell = replace_all(replace_all(cell, "|", "\\|"), "\n", " ");
  return "| " + join(cells, " | ") + " |\n";
}

// Finds an earlier, related type whose table has more than two thirds of these entries, as redis has for redis-cluster.
// The reference then links to that table instead of repeating it.
const SourceType* table_to_share(const SourceCatalog& catalog, const SourceType& type, const std::vector<Entry>& own) {
  const SourceType* best = nullptr;
  auto most = std::ssize(own) * 2 / 3;
  for (const auto* earlier = catalog.data(); earlier != &type; ++earlier) {
    if (!type.name.starts_with(earlier->name)) continue;
    const auto theirs = entries_of(*earlier).supported;
    const auto shared = std::ranges::count_if(own, [&](const Entry& e) { return std::ranges::count(theirs, e) > 0; });
    if (shared > most) std::tie(best, most) = std::pair(earlier, shared);
  }
  return best;
}

// Removes from `own` the entries that `other` documents, and returns a sentence that links to `other`.
std::string refer_to(const SourceType& other, std::vector<Entry>& own) {
  const auto theirs = entries_of(other).supported;
  Row lacking;
  for (const auto& entry : theirs) {
    if (std::ranges::count(own, entry.names, &Entry::names) == 0) lacking.push_back(entry.names);
  }
  std::erase_if(own, [&](const Entry& entry) { return std::ranges::count(theirs, entry) > 0; });
  return fmt::format("\nIt has the parameters of {}{}{}\n", link_to(other),
                     lacking.empty() ? "" : " except " + join(lacking, ", "), own.empty() ? "." : ", and these:");
}

std::string markdown_section(const SourceCatalog& catalog, const SourceType& type) {
  auto [supported, others, confinement] = entries_of(type);
  const SourceType& twin = *std::ranges::find(catalog, type.summary, &SourceType::summary);
  std::string text =
      fmt::format("\n## {}\n\n{}\n", type.name,
                  &twin == &type ? std::string(trim(type.summary)) : "It measures the same as " + link_to(twin) + ".");
  if (const auto* const other = table_to_share(catalog, type, supported)) text += refer_to(*other, supported);
  if (!supported.empty()) text += "\n| Parameter | Type | Default | Read from | Meaning |\n|---|---|---|---|---|\n";
  for (const auto& e : supported) text += markdown_row({e.names, e.type, e.default_value, e.places, e.help});
  if (!others.empty()) text += "\n- " + join(others, "\n- ") + "\n";
  if (confinement.empty()) return text;
  return text + fmt::format("\nWith [confined credentials](../guides/authentication.md#confined-credentials), {}\n",
                            confinement);
}

// Classifies the server that `tested_on` names first. The rest of that text is about lesser parts, such as a login.
std::string_view kind_of_test(const SourceType& type) {
  constexpr std::pair<std::string_view, std::string_view> kKinds[] = {
      {"real ", "real server"}, {"emulator", "emulator"}, {"mock", "emulator"}, {"stand-in", "stand-in"}};
  const auto place = [&](const auto& kind) { return type.tested_on.find(kind.first); };
  const auto first = std::ranges::min(kKinds, {}, place);
  return place(first) == std::string::npos ? "not stated" : first.second;
}

// What a type tells a wait target, as the cells of a row.
Row queue_cells(const SourceType& type, const TriggerTraits::Queue& queue) {
  const auto yes = [](bool tells) { return tells ? "yes" : ""; };
  const bool only_waiting = queue.in_flight || type.traits.counts == TriggerTraits::Counts::waiting;
  const size_t note = type.summary.find(kWaitTargetNote);
  return {only_waiting ? "waiting" : "waiting and taken",
          yes(queue.in_flight),
          yes(queue.arrivals),
          yes(queue.oldest_wait),
          yes(queue.busy_workers),
          note == std::string::npos ? "" : type.summary.substr(note + kWaitTargetNote.size())};
}

// Types that tell the same share a row.
std::string markdown_queues(const SourceCatalog& catalog) {
  struct Group {
    Row cells, types;
  };
  std::vector<Group> groups;
  for (const auto& type : catalog) {
    if (!type.traits.queue) continue;
    const Row cells = queue_cells(type, *type.traits.queue);
    const auto same = std::ranges::find(groups, cells, &Group::cells);
    (same == groups.end() ? groups.emplace_back(cells) : *same).types.push_back(link_to(type));
  }
  if (groups.empty()) return "";
  std::string text = fmt::format("\n## What each queue tells a wait target\n\n{}\n", kQueuesIntroduction);
  text +=
      "| Type | Length | In flight | Arrivals | Oldest wait | Busy workers | Notes |\n|---|---|---|---|---|---|---|\n";
  for (auto& [cells, types] : groups) {
    cells.insert(cells.begin(), join(types, ", "));
    text += markdown_row(cells);
  }
  return text;
}

std::string markdown_index(const SourceCatalog& catalog) {
  std::string text = fmt::format("# Triggers\n\n{}\n\n{}", kMadeBy, kIntroduction);
  const auto names = all_trigger_names(catalog);
  for (const auto& family : trigger_families()) {
    text += fmt::format("\n## {}\n\n| Type | Interval | Tested on | Details |\n|---|---|---|---|\n", family.title);
    for (const auto& name : names) {
      if (&family_of(name) != &family) continue;
      const auto type = std::ranges::find(catalog, name, &SourceType::name);
      text += markdown_row(type == catalog.end() ? Row{name, "", "not supported", ""}
                                                 : Row{link_to(*type), describe(type->interval),
                                                       std::string(kind_of_test(*type)), type->tested_on});
    }
  }
  return text + markdown_queues(catalog);
}

// Links to types are written as if the reference were one page. This points each at the page of the type's family.
std::string link_across_pages(const SourceCatalog& catalog, std::string text) {
  for (const auto& type : catalog) {
    text = replace_all(std::move(text), fmt::format("](#{})", type.name),
                       fmt::format("](triggers/{}.md#{})", family_of(type.name).page, type.name));
  }
  return text;
}

// Adjusts relative links for a page in triggers/.
std::string from_subfolder(std::string text) {
  text = replace_all(replace_all(std::move(text), "](", "](../"), "](../triggers/", "](");
  return replace_all(std::move(text), "](../https:", "](https:");
}

// Names the place that a link of the reference leads to, for a reader who cannot click it.
std::string place_of(std::string_view target) {
  if (target.starts_with('#')) return fmt::format("spate triggers {}", target.substr(1));
  if (target.contains("://")) return std::string(target);
  target = target.substr(0, target.find('#'));
  return target.starts_with("../") ? fmt::format("docs/{}", target.substr(3))
                                   : fmt::format("docs/reference/{}", target);
}

// Turns `[words](target)` into `words (place)`. Brackets in code, as in a query, are not links.
std::string without_links(std::string text) {
  for (size_t middle = text.find("]("); middle != std::string::npos; middle = text.find("](", middle + 1)) {
    const size_t begin = text.rfind('[', middle);
    const size_t end = text.find(')', middle);
    const bool in_code = std::ranges::count(std::string_view(text).substr(0, middle), '`') % 2 == 1;
    if (in_code || begin == std::string::npos || end == std::string::npos) continue;
    text.replace(begin, end + 1 - begin,
                 fmt::format("{} ({})", text.substr(begin + 1, middle - begin - 1),
                             place_of(std::string_view(text).substr(middle + 2, end - middle - 2))));
  }
  return text;
}

std::string without_markup(std::string text) {
  text = without_links(std::move(text));
  std::erase(text, '`');
  return text;
}

// Breaks a line at spaces so that it fits a narrow terminal, and starts each part with `indent`.
std::string wrapped(std::string_view line, std::string_view indent = "") {
  const size_t room = 80 - indent.size();
  std::string text;
  while (line.size() > room) {
    size_t end = line.rfind(' ', room);
    if (end == std::string_view::npos) end = line.find(' ');
    if (end == std::string_view::npos) break;
    text += fmt::format("{}{}\n", indent, line.substr(0, end));
    line.remove_prefix(end + 1);
  }
  return text + fmt::format("{}{}\n", line.empty() ? "" : indent, line);
}

Row cells_of(std::string_view row) {
  Row cells;
  std::string cell;
  for (size_t at = 1; at < row.size(); ++at) {
    if (row[at] == '|' && row[at - 1] != '\\') {
      cells.emplace_back(trim(replace_all(std::exchange(cell, {}), "\\|", "|")));
    } else {
      cell += row[at];
    }
  }
  return cells;
}

// Puts each cell of a table on a line of its own, indented by its column. The titles are left out.
std::string plain_table(const Row& lines) {
  std::string text;
  for (size_t row = 2; row < lines.size(); ++row) {
    std::string indent;
    for (const std::string& cell : cells_of(lines[row])) {
      indent += "  ";
      if (!cell.empty()) text += wrapped(cell, indent);
    }
  }
  return text;
}

std::string plain_text(std::string_view markdown, std::string_view indent = "") {
  const std::string bare = without_markup(std::string(trim(markdown)));
  std::string text;
  Row table;
  for (size_t begin = 0; begin <= bare.size();) {
    const size_t end = std::min(bare.find('\n', begin), bare.size());
    const std::string line = bare.substr(begin, end - begin);
    begin = end + 1;
    if (line.starts_with('|')) {
      table.push_back(line);
      continue;
    }
    if (!table.empty()) text += plain_table(std::exchange(table, {}));
    text += wrapped(line, indent);
  }
  return table.empty() ? text : text + plain_table(table);
}

}  // namespace

std::string describe_types(const SourceCatalog& catalog) {
  size_t width = 4;
  for (const auto& type : catalog) width = std::max(width, type.name.size());
  const auto row = [width](std::string_view name, std::string_view interval, std::string_view summary) {
    return fmt::format("{:{}}  {:8}  {}\n", name, width, interval, summary);
  };
  std::string text = row("TYPE", "INTERVAL", "MEASURES");
  for (const auto& type : catalog)
    text += row(type.name, describe(type.interval), first_clause(without_links(type.summary)));
  return without_markup(text + "\nFor a type's parameters: spate triggers TYPE\n");
}

std::string describe_type(const SourceType& type) {
  const auto [supported, others, confinement] = entries_of(type);
  std::string text =
      fmt::format("{}\n\n{}\nDefault interval: {}\n{}Wait target: {}\n\n", type.name, plain_text(type.summary),
                  describe(type.interval), plain_text("Tested on: " + type.tested_on),
                  type.traits.queue ? "applies" : "does not apply");
  for (const auto& [names, value_type, default_value, places, help] : supported) {
    Row facts{value_type, default_value.starts_with('`') ? "default " + default_value : default_value,
              "from " + places};
    std::erase(facts, "");
    text += without_markup(fmt::format("{} ({})\n", names, join(facts, "; "))) + plain_text(help, "    ");
  }
  if (!others.empty()) text += "\n" + plain_text(join(others, "\n"));
  if (!confinement.empty())
    text += "\n" + plain_text(fmt::format("With the credentials of a ClusterTriggerAuthentication that has no {}, {}",
                                          kAllowedNamespaces, confinement));
  return text + "\nenv is the variable that <name>FromEnv names, and auth a TriggerAuthentication.\n";
}

std::string markdown_reference(const SourceCatalog& catalog) {
  std::string text = markdown_index(catalog);
  for (const auto& type : catalog) text += markdown_section(catalog, type);
  return text;
}

TextMap markdown_pages(const SourceCatalog& catalog) {
  TextMap pages{{"triggers.md", link_across_pages(catalog, markdown_index(catalog))}};
  for (const auto& family : trigger_families()) {
    std::string text;
    for (const auto& type : catalog) text += &family_of(type.name) == &family ? markdown_section(catalog, type) : "";
    if (text.empty()) continue;
    text = fmt::format("# Triggers: {}\n\n{}\n\n[Triggers](triggers.md) lists all types, and explains the tables.\n{}",
                       family.title, kMadeBy, text);
    pages[fmt::format("triggers/{}.md", family.page)] = from_subfolder(link_across_pages(catalog, std::move(text)));
  }
  return pages;
}

}  // namespace spate
