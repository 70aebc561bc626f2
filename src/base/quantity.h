#pragma once

#include <optional>
#include <string_view>

namespace spate {

// A Kubernetes quantity: "1.5", "250m", "10Mi", "1e3".
std::optional<double> parse_quantity(std::string_view text);

}  // namespace spate
