#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace spate {

// An object's past traffic, whether it comes from spate's memory or from Prometheus.
struct Traffic {
  // Its items arrive between its time and the next row's.
  struct Row {
    WallTime at;
    double items = 0;
  };

  std::string title;
  std::vector<Row> rows;  // In order of time. The last has no items, and marks the end.
  std::optional<Duration> item_time;
  std::optional<Duration> start_time;
  int items_at_once = 1;
  std::vector<std::string> notes;  // Sentences on how far the figures can be trusted.

  // Adds the note that belongs to the live API's `basis`, if any does.
  void note_basis(std::string_view basis);
  // Drops what came before `start`.
  void cut_before(WallTime start);
  double items() const;
  // The trace, in the format of docs/reference/traces.md.
  std::string to_csv() const;
};

}  // namespace spate
