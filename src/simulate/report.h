#pragma once

#include "simulate/comparison.h"

// Presents the results of `spate simulate`: as a table, as JSON and as a page of charts.
namespace spate::simulate {

// Rounds to a whole number, as in "1,200".
std::string with_thousands(double value);
// Like `with_thousands`, but a mean between 0 and 1 is not rounded to 0.
std::string format_count(double value);
// Rounds a figure for JSON.
double in_thousandths(double value);
// As in "4.5 s" or "1,200 s".
std::string format_wait(double seconds);
// Lays out a table as text, with the first column to the left and the others to the right.
std::string align_columns(const std::vector<std::vector<std::string>>& rows);

// As in "leaves 3 of 400 items unfinished". Empty if all are finished.
std::string describe_unfinished(const Load& load, const Figures& figures);
bool has_unfinished(const Comparison& comparison);
inline constexpr std::string_view kUnfinishedNote =
    "Unfinished items count with their wait so far, and finishing them would cost more.";

// Describes what was simulated, in a few sentences.
std::vector<std::string> describe_setup(const Experiment& experiment, const Comparison& comparison);
// Returns a row of headings, and then a row for each variant: its label, kColumns, and whether it met the
// wait target if there is one.
std::vector<std::vector<std::string>> tabulate(const Experiment& experiment, const Comparison& comparison);

std::string to_table(const Experiment& experiment, const Comparison& comparison);
Json to_json(const Experiment& experiment, const Comparison& comparison, bool with_timelines);
// A self-contained page, with no script and no external asset. It is defined in chart.cpp.
std::string to_html(const Experiment& experiment, const Comparison& comparison);

}  // namespace spate::simulate
