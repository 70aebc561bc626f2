#pragma once

#include "base/services.h"
#include "base/time.h"

namespace spate {

// For a request that makes its service search, which often takes longer than the network's default.
Duration query_timeout(Services& services);

}  // namespace spate
