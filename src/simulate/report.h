#pragma once

#include "simulate/comparison.h"

// Presents the results of `spate simulate`: as a table, as JSON and as a page of charts.
namespace spate::simulate {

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
