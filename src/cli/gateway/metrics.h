#pragma once

#include <string>

#include "gateway/link/server.h"

namespace spate {

// The /metrics page of `spate gateway`, in Prometheus's text format.
std::string gateway_metrics(const link::Server& server);

}  // namespace spate
