#include "cli/status/table.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "cli/status/object_names.h"

namespace spate {
namespace {

// `spate explain` has the rest of a long note.
constexpr size_t kLongestNote = 120;

using Cells = std::vector<std::string>;

std::string or_dash(std::string_view text) { return text.empty() ? "-" : shown(text); }
std::string count_cell(JsonView count) { return count.integer() ? std::to_string(*count.integer()) : "-"; }

std::string hours_text(double hours) { return fmt::format("{:.{}f}", hours, hours >= 100 ? 0 : hours >= 1 ? 1 : 2); }
std::string percent_text(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string seconds_text(double seconds) {
  if (seconds >= 2 * 3600) return fmt::format("{:.0f}h", seconds / 3600);
  if (seconds >= 120) return fmt::format("{:.0f}m", seconds / 60);
  return fmt::format("{:.{}f}s", seconds, seconds >= 10 ? 0 : 1);
}

// An estimate has a tilde in front.
std::string usage_cell(JsonView usage, std::string_view field, std::string (*text_of)(double)) {
  const auto value = usage[field].number();
  if (!value) return "-";
  const auto estimated = usage["estimated"].items();
  const bool is_estimate = std::ranges::any_of(estimated, [&](JsonView name) { return name.text() == field; });
  return (is_estimate ? "~" : "") + text_of(*value);
}

Cells usual_cells(JsonView row, WallTime now) {
  return {or_dash(row["namespace"].text()),
          or_dash(short_name(row)),
          or_dash(row["reading"]["valueText"].text()),
          or_dash(row["reading"]["targetText"].text()),
          count_cell(row["current"]),
          count_cell(row["wanted"]),
          or_dash(row["state"].text()),
          or_dash(age_of(row["changedAt"], now))};
}

Cells wide_cells(JsonView row) {
  std::vector<std::string> types;
  for (const auto type : row["triggerTypes"].items()) types.push_back(type.string());
  const JsonView usage = row["usage"];
  return {count_cell(row["ready"]),
          count_cell(row["min"]),
          count_cell(row["max"]),
          or_dash(join(types, ",")),
          or_dash(row["scales"].text()),
          usage_cell(usage, "replicaHours", hours_text),
          usage_cell(usage, "idleShare", percent_text),
          usage_cell(usage, "meanWaitSeconds", seconds_text),
          usage_cell(usage, "longestWaitSeconds", seconds_text)};
}

}  // namespace

std::string StatusTable::print(const std::vector<Json>& rows, WallTime now) {
  std::vector<Cells> lines;
  const auto add = [&](Cells usual, const Cells& extra, std::string note) {
    if (!with_namespace) usual.erase(usual.begin());
    if (wide) usual.insert(usual.end(), extra.begin(), extra.end());
    usual.push_back(std::move(note));
    lines.push_back(std::move(usual));
  };
  const auto note_of = [this](const Json& row) {
    return printable(row["note"].text(wide ? row["gateway"].text() : ""), kLongestNote);
  };
  if (!rows.empty() && std::exchange(with_header, false)) {
    const bool has_notes = std::ranges::any_of(rows, [&](const Json& row) { return !note_of(row).empty(); });
    add({"NAMESPACE", "NAME", "READING", "TARGET", "CURRENT", "WANTED", "STATE", "LAST CHANGE"},
        {"READY", "MIN", "MAX", "TRIGGERS", "SCALES", "REPLICA-HOURS", "IDLE", "MEAN WAIT", "LONGEST WAIT"},
        has_notes ? "NOTE" : "");
  }
  for (const Json& row : rows) add(usual_cells(row, now), wide_cells(row), note_of(row));
  // A row with no note would end in the padding of its last column.
  std::string text;
  for (const std::string& line : split(aligner.align(lines), '\n')) text += line + "\n";
  return text;
}

}  // namespace spate
