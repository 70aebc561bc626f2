#pragma once

#include <string>
#include <vector>

#include "advise/advice.h"

// Puts the answer of `spate advise` into sentences.
namespace spate::advise {

// The verdict, and its reasons.
std::vector<std::string> summarize(const Question& question, const Advice& advice);
// Why the trace or the trigger's model may give wrong figures.
std::vector<std::string> warnings_of(const Question& question, const Advice& advice);
// What the advised edits rely on that no simulation can check.
std::vector<std::string> cautions_of(const Question& question, const Advice& advice);

}  // namespace spate::advise
