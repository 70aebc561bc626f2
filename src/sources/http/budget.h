#pragma once

#include <string>

#include "base/services.h"
#include "base/task.h"

namespace spate {

// Spaces the requests of each account, which is a server and a set of credentials. After a rest, a second's worth
// may go at once. Get it with `services.get<RequestBudget>()`.
class RequestBudget {
 public:
  explicit RequestBudget(Services& services);
  RequestBudget(Loop& loop, int per_second);

  Task<> wait_for_turn(std::string account);

 private:
  void forget_the_past();

  Loop& loop_;
  Duration spacing_;
  std::map<std::string, Time> booked_until_;
  Alarm sweeper_;
};

}  // namespace spate
