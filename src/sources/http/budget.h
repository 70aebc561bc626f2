#pragma once

#include <string>

#include "base/concurrency.h"
#include "base/services.h"

namespace spate {

// Spaces the requests to each server. After a rest, a second's worth may go at once. Get it with
// `services.get<RequestBudget>()`.
class RequestBudget {
 public:
  explicit RequestBudget(Services& services);
  RequestBudget(Loop& loop, int per_second);

  // Tenants that wait for one server take turns, so that a busy one cannot crowd out the others.
  Task<> wait_for_turn(std::string server, std::string tenant = {});

 private:
  void forget_the_past();

  Loop& loop_;
  Duration spacing_;
  std::map<std::string, Time> booked_until_;
  SharedByKey<Semaphore> places_in_line_;
  Alarm sweeper_;
};

}  // namespace spate
