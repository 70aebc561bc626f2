#pragma once

#include <optional>

#include "base/result.h"

namespace spate::beanstalkd {

// The reply to `stats-tube`.
struct TubeStats {
  // Of the reply that `received` begins with. Nothing while more of it is to come.
  static Result<std::optional<TubeStats>> parse(std::string_view received);
  Result<double> jobs(bool with_delayed) const;

  size_t reply_size = 0;
  std::optional<std::string> yaml;  // None if the tube does not exist.
};

}  // namespace spate::beanstalkd
