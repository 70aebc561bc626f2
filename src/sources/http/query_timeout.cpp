#include "sources/http/query_timeout.h"

#include <algorithm>

#include "net/network.h"

namespace spate {

Duration query_timeout(Services& services) {
  return std::max<Duration>(30s, services.get<Network>().settings().default_timeout);
}

}  // namespace spate
