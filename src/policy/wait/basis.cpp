#include "policy/wait/basis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/quantity.h"
#include "base/text.h"

namespace spate {
namespace {

std::string describe_need(const WaitReport& report, double items_per_replica) {
  const std::string waiting = format_number(std::round(report.waiting));
  if (!report.item_time) {
    return fmt::format(
        "the item time is not known yet, so {} waiting and those in flight, at up to {} a replica, need {}", waiting,
        format_number(items_per_replica), report.needed);
  }
  return fmt::format("to start items within {}, {} waiting and {} arriving a second at {} each need {} for now",
                     describe(report.target), waiting, format_number(std::round(report.arrival_rate * 100) / 100),
                     describe(*report.item_time), report.needed);
}

}  // namespace

std::string describe_basis(const WaitReport& report, double items_per_replica) {
  std::string need = describe_need(report, items_per_replica);
  if (report.obstacle == WaitReport::Obstacle::throughput)
    return fmt::format("{}, but more replicas did not finish more items, so it stays at {}", need, report.replicas);
  if (report.obstacle == WaitReport::Obstacle::partitions)
    return fmt::format("{}, but the partitions have work for no more, so it stays at {}", need, report.replicas);
  if (report.replicas > std::max(report.needed, report.reserve)) {
    const bool is_safety = report.release == WaitReport::Release::after_window;
    return fmt::format("{}; it keeps {} {}", need, report.replicas,
                       is_safety ? "in case they are at work" : "until the load has stayed low");
  }
  if (report.reserve > report.needed)
    return fmt::format("{}; the recent peak needs {}, and new replicas would come too late", need, report.reserve);
  return need;
}

}  // namespace spate
