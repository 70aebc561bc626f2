#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json.h"
#include "cli/record/traffic.h"

// Turns the samples of Prometheus counters into the rows of a trace.
namespace spate {

using Labels = std::map<std::string, std::string>;
// The samples of each series, by time.
using Series = std::map<Labels, std::map<WallTime, double>>;

// Adds the series in the reply to a query for a range, such as `up[1h]`. Samples that are no numbers are left out.
Result<> add_series(JsonView reply, Series& series);

// Adds up the rises of all series. A counter that falls has started again from zero. The first sample of a series adds
// nothing, because it is not known when those items came.
std::vector<Traffic::Row> rises_of(const Series& series);

// The longest time between the first and the last sample in which no series has one.
Duration longest_gap(const Series& series);

// The names of the labels that tell apart two series which ran at the same time. Empty if there are no such series.
std::vector<std::string> labels_of_overlap(const Series& series);

}  // namespace spate
