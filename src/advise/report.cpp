#include "advise/report.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "advise/levers.h"
#include "advise/sentences.h"
#include "base/text.h"
#include "simulate/report.h"

namespace spate::advise {
namespace {

using namespace simulate;
using Lines = std::vector<std::string>;

// In the order of Advice::Verdict.
constexpr std::string_view kVerdicts[] = {"keep", "change", "raise-maximum", "unreachable"};

Report::Table tabulate_figures(const Advice& advice) {
  Report::Table rows{
      {"", "p95 wait", "replica-hours", "mean wait", "longest", "peak", "starts", "interrupted", "unfinished"}};
  const auto add = [&](const char* label, const Advice::Outcome& outcome) {
    const Figures& figures = outcome.figures;
    const auto wait = [&](double seconds) { return (figures.open_wait > 0 ? "≥ " : "") + format_wait(seconds); };
    Lines& row = rows.emplace_back(Lines{label});
    for (const std::string& cell :
         {wait(figures.p95_wait), format_hours(figures.replica_seconds), wait(figures.mean_wait),
          wait(figures.longest_wait), format_count(figures.most_replicas), format_count(figures.pods_started),
          format_count(figures.interrupted), format_count(figures.unfinished)})
      row.push_back((outcome.is_estimate ? "~" : "") + cell);
  };
  add("today", advice.before);
  if (advice.after) add("advised", *advice.after);
  add("today at KEDA's pace", advice.at_kedas_pace);
  return rows;
}

Report::Table tabulate_alternatives(const Question& question, const Advice& advice) {
  Report::Table rows{{"--wait", "p95 wait", "replica-hours", "settings"}};
  const int maximum = Levers(question, (advice.after ? *advice.after : advice.before).variant).maximum();
  for (const auto& [wait, point] : advice.alternatives) {
    if (!point) {
      rows.push_back(
          {write_duration(wait), "", "",
           wait == question.wait ? "none found" : fmt::format("none found within maxReplicaCount {}", maximum)});
      continue;
    }
    const bool is_advised = advice.after && point->edits == advice.edits;
    const bool is_exact = is_advised ? !advice.after->is_estimate : point->edits.empty() && !advice.before.is_estimate;
    const std::string about = is_exact ? "" : "~";
    rows.push_back({write_duration(wait), about + format_wait(point->wait),
                    about + format_hours(point->replica_seconds),
                    is_advised && wait != question.wait ? "as advised" : describe_edits(point->edits)});
  }
  return rows;
}

Lines describe_search(const Question& question, const Advice& advice) {
  Experiment experiment = question.experiment;
  experiment.variants = {advice.before.variant};
  if (advice.after) experiment.variants.push_back(advice.after->variant);
  // These are among the warnings.
  experiment.load.recorded.notes.clear();
  Lines lines = describe_setup(experiment, {.duration = experiment.duration.value()});
  lines.push_back(
      fmt::format("Settings were searched on {}{}.",
                  advice.sample_length > 0s ? "excerpts of " + describe(advice.sample_length) : "the whole trace",
                  advice.after ? ", and the advice was checked on two other seeds" : ""));
  if (advice.before.is_estimate || advice.at_kedas_pace.is_estimate || (advice.after && advice.after->is_estimate))
    lines.emplace_back("Figures with ~ are from the search, as playing the trace in full would take too long.");
  return lines;
}

std::string section(std::string_view heading, const Lines& lines) {
  std::string text = lines.empty() ? "" : fmt::format("\n{}\n", heading);
  for (const std::string& line : lines) text += "  " + line + "\n";
  return text;
}

// Like `align_columns`, with the last column to the left.
Lines align_with_text_last(Report::Table rows) {
  Lines texts;
  for (auto& row : rows) {
    texts.push_back(std::move(row.back()));
    row.pop_back();
  }
  const std::string table = align_columns(rows);
  Lines lines;
  for (size_t from = 0; const std::string& text : texts) {
    const size_t end = table.find('\n', from);
    lines.push_back(table.substr(from, end - from) + "  " + text);
    from = end + 1;
  }
  return lines;
}

Json outcome_to_json(const Advice::Outcome& outcome) {
  Json json = Json::object({{"meets_wait", outcome.meets_wait}, {"estimated", outcome.is_estimate}});
  for (const Column& column : kColumns) json.set(column.key, in_thousandths(outcome.figures.*column.figure));
  return json.set("waits_are_lower_bounds", outcome.figures.open_wait > 0);
}

Json changes_to_json(const Report& report) {
  Json list = Json::array();
  for (const Change& change : report.changes) {
    Json entry = Json::object({{"field", change.parent + "." + change.key},
                               {"pointer", change.pointer},
                               {"old", change.before},
                               {"new", change.after}});
    if (!report.file.empty()) entry.set("file", printable(report.file, 4096)).set("line", change.line);
    list.push(std::move(entry));
  }
  return list;
}

Json alternatives_to_json(const Advice& advice) {
  Json list = Json::array();
  for (const auto& [wait, point] : advice.alternatives) {
    if (!point) continue;
    list.push(Json::object({{"wait_s", to_seconds(wait)},
                            {"p95_wait_s", in_thousandths(point->wait)},
                            {"replica_s", in_thousandths(point->replica_seconds)},
                            {"settings", to_settings(point->edits)}}));
  }
  return list;
}

}  // namespace

Report::Report(const Question& asked, const Advice& answer, const Origin& origin)
    : question(asked),
      advice(answer),
      title(fmt::format("{}, for a p95 wait of {}", question.object.key.text(), describe(question.wait))),
      summary(summarize(question, advice)),
      file(origin.kubectl.empty() ? question.object.file : ""),
      figures(tabulate_figures(advice)),
      alternatives(tabulate_alternatives(question, advice)),
      warnings(warnings_of(question, advice)),
      cautions(cautions_of(question, advice)),
      setup(describe_search(question, advice)) {
  constexpr size_t kLongestLine = 16'000;
  for (const std::string& warning : origin.warnings) warnings.push_back(printable(warning, kLongestLine));
  if (advice.after) changes = find_changes(question.object, advice.after->variant.manifest.json);
  if (!file.empty())
    std::ranges::move(describe_shared_lines(changes, question.object, question.manifests),
                      std::back_inserter(cautions));
  if (!origin.kubectl.empty()) commands = kubectl_commands(changes, question.object, origin.kubectl);
  for (std::string& command : commands) command = printable(command, kLongestLine);
  if (origin.simulate.empty()) return;
  Lines words = origin.simulate;
  if (advice.after) words.push_back("--set=" + to_settings(advice.edits));
  simulate_command = printable(shell_command(words), kLongestLine);
}

std::string format_hours(double replica_seconds) {
  const double hours = replica_seconds / 3600;
  return hours >= 100 ? with_thousands(hours) : fmt::format("{:.{}f}", hours, hours >= 10 ? 1 : hours >= 1 ? 2 : 3);
}

std::string describe_edits(const Edits& edits) {
  Edits brief;
  for (const auto& [name, value] : edits)
    brief[name.starts_with("spec.") ? name.substr(name.rfind('.') + 1) : name] = value;
  return edits.empty() ? "as today" : to_settings(brief);
}

std::string to_text(const Report& report) {
  return fmt::format("{}\n{}\n", report.title, join(report.summary, "\n")) +
         section("Changes", describe_changes(report.changes, report.file)) + section("To apply them", report.commands) +
         "\n" + align_columns(report.figures) + section("Warnings", report.warnings) +
         section("Check first", report.cautions) +
         section("Other waits (~ is an estimate)", align_with_text_last(report.alternatives)) +
         section("Simulated", report.setup) +
         section("To repeat it", report.simulate_command.empty() ? Lines() : Lines{report.simulate_command});
}

Json to_json(const Report& report) {
  const Advice& advice = report.advice;
  const ObjectKey& key = report.question.object.key;
  return Json::object({{"kind", key.kind},
                       {"namespace", key.ns},
                       {"name", key.name},
                       {"wait_s", to_seconds(report.question.wait)},
                       {"verdict", kVerdicts[static_cast<size_t>(advice.verdict)]},
                       {"summary", Json::strings(report.summary)},
                       {"changes", changes_to_json(report)},
                       {"settings", to_settings(advice.edits)},
                       {"commands", Json::strings(report.commands)},
                       {"before", outcome_to_json(advice.before)},
                       {"after", advice.after ? outcome_to_json(*advice.after) : Json()},
                       {"keda", outcome_to_json(advice.at_kedas_pace)},
                       {"other_waits", alternatives_to_json(advice)},
                       {"warnings", Json::strings(report.warnings)},
                       {"cautions", Json::strings(report.cautions)},
                       {"setup", Json::strings(report.setup)},
                       {"simulate", report.simulate_command.empty() ? Json() : Json(report.simulate_command)}});
}

}  // namespace spate::advise
