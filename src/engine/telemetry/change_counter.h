#pragma once

namespace spate {

// Estimates how often a queue has changed, for a server that announces only the first change after each read. How soon
// those first changes come tells how many more there are. All times are in seconds.
class ChangeCounter {
 public:
  // Notes how long after a read the first change came.
  void learn(double quiet);
  // Returns the changes in the `seconds` between two reads, of which the first came after `quiet`.
  double count(double quiet, double seconds) const;

 private:
  double evenness() const;

  // These begin with one moderate sample, so that a first change which happens to come soon does not pass for a flood.
  int samples_ = 1;
  double mean_quiet_ = 0.05;
  double mean_square_quiet_ = 0.05 * 0.05;
};

}  // namespace spate
