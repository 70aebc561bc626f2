#pragma once

#include <optional>
#include <string_view>

#include "base/json.h"
#include "base/result.h"
#include "policy/readings/queue_state.h"

namespace spate::beanstalkd {

// Parses beanstalkd's reply to `stats-tube`, which holds the job counts of one tube (a queue).
struct TubeStats {
  // Parses the reply at the start of `received`. Returns nullopt while the reply is incomplete.
  static Result<std::optional<TubeStats>> parse(std::string_view received);
  // The number of ready and reserved jobs, and of delayed jobs too if `with_delayed`.
  Result<double> jobs(bool with_delayed) const;
  // What the reply tells of the queue. Its `arrivals` leaves out the jobs that cannot be reserved for now, so it falls
  // when a job is buried, and must go through an ArrivalCounter.
  QueueState queue() const;

  size_t reply_size = 0;
  std::optional<Json> counts;  // None if the tube does not exist.
};

}  // namespace spate::beanstalkd
