#pragma once

#include "faults/link.h"
#include "faults/referee.h"

namespace spate::faults {

// One run of `spate controller`, on a machine of its own. Its only trigger type, `queue`, reads its app's queue.
class Process {
 public:
  Process(int id, bool elects, Clocks& clocks, Link& link, Dice& dice, Cluster& cluster, Referee& referee);
  ~Process();

  // As on SIGTERM. Tells whether it has ended; call it until then.
  bool stop();

  int id;
  Link& link;
  Clocks::Machine machine;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace spate::faults
