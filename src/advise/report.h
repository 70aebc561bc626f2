#pragma once

#include <string>
#include <vector>

#include "advise/advice.h"
#include "advise/changes.h"

// Presents the answer of `spate advise`: as text, as JSON and as a page.
namespace spate::advise {

// What the command line knows of where the question came from.
struct Origin {
  std::vector<std::string> kubectl;   // That word and the flags that select the cluster. Empty for an object in a file.
  std::vector<std::string> simulate;  // The command that gives the same figures, without --set. It may be empty.
  std::vector<std::string> warnings;
};

// The advice in words and tables, which all three formats show. Outside text in it has been made printable.
struct Report {
  using Table = std::vector<std::vector<std::string>>;

  Report(const Question& asked, const Advice& answer, const Origin& origin);

  const Question& question;
  const Advice& advice;
  std::string title;
  std::vector<std::string> summary;  // The verdict, and its reasons.
  std::vector<Change> changes;
  std::string file;  // Empty for an object on a cluster.
  std::vector<std::string> commands;
  Table figures;
  Table alternatives;
  std::vector<std::string> warnings;  // Why the figures may be wrong.
  std::vector<std::string> cautions;  // What the user has to check before applying the changes.
  std::vector<std::string> setup;
  std::string simulate_command;
};

std::string to_text(const Report& report);
Json to_json(const Report& report);
// A self-contained page with a chart of cost against wait. It is defined in chart.cpp.
std::string to_html(const Report& report);

// Replica-seconds as hours, to about three digits.
std::string format_hours(double replica_seconds);
// The edits as in `--set`, with a trigger's parameter by its short name. No edits are "as today".
std::string describe_edits(const Edits& edits);

}  // namespace spate::advise
