#pragma once

#include <cstdint>

namespace spate {

// On a cluster, the gateway listens on one of these ports for each port of a Service. Linux picks the ports of outgoing
// connections from 32768 up, so these are free in a gateway's pod.
inline constexpr uint16_t kFirstGatewayPort = 20'000;
inline constexpr uint16_t kLastGatewayPort = 31'999;

}  // namespace spate
