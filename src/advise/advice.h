#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "advise/question.h"

namespace spate::advise {

// The answer of `spate advise`.
struct Advice {
  enum class Verdict {
    keep,           // Today's settings meet the wait, and none was found that is clearly cheaper.
    change,         // The edits meet the wait.
    raise_maximum,  // The edits meet the wait, and one of them has to be a higher maxReplicaCount.
    unreachable,    // No safe settings were found that meet the wait.
  };
  // A variant and its figures over the whole load, as `spate simulate` gives them.
  struct Outcome {
    simulate::Variant variant;
    simulate::Figures figures;
    bool meets_wait = false;
    bool is_estimate = false;  // The whole load would take too long, so the figures are from the search.
  };
  // What some edits are estimated to give.
  struct Point {
    Edits edits;
    double wait = 0;
    double replica_seconds = 0;
  };
  // The cheapest edits that were found for a tighter or a looser wait.
  struct Alternative {
    Duration wait{};
    std::optional<Point> point;
  };

  Verdict verdict = Verdict::keep;
  Outcome before;
  Outcome at_kedas_pace;  // With today's settings.
  std::optional<Outcome> after;
  Edits edits;
  std::vector<Alternative> alternatives;  // In the order of their waits, with the question's own among them.
  std::vector<Point> tried;               // Those that lose no more work than today's settings.

  // The p95 wait if all replicas that today's maximum allows were always there. It is set only if that is too long.
  std::optional<double> wait_at_maximum;
  std::string why_delays_stay;  // See `Levers::why_delays_stay`.
  Duration sample_length{};     // How much of the load the search used. Zero if all of it.
  bool search_was_cut_short = false;
};

// Searches on a sample of the load, and confirms the result on all of it and on other seeds. Fails if even the
// smallest sample is too slow to simulate.
// `on_slow` is called early on with the CPU seconds to expect, if those are far more than usual.
Result<Advice> advise(const Question& question, const std::function<void(double)>& on_slow);

}  // namespace spate::advise
