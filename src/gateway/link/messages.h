#pragma once

#include <optional>
#include <variant>

#include "gateway/routes/route.h"

// The messages on a link, which is a TCP connection from the leading controller to one gateway. Each message is a line
// of JSON. A reader skips messages and members that it does not know, so that two releases work together in an upgrade.
namespace spate::link {

// The annotation on the controller's Lease that holds the hexadecimal SHA-256 of its key.
inline constexpr std::string_view kKeyHashAnnotation = "spate.sh/gateway-key-hash";
// The gateway takes links on the container port with this name.
inline constexpr std::string_view kPortName = "control";

// From the controller.

// The first message. The gateway accepts the link if the Lease has this key's hash, and then closes any earlier link.
struct Hello {
  std::string key;
};
// The gateway answers with the Service's Counts, and then with RouteSet.
struct SetRoute {
  Route route;
};
struct RemoveRoute {
  std::string service;
};
// The answer to a Question.
struct Verdict {
  RouteClient client;
  bool allowed = false;
};

// From the gateway.

// The answer to Hello. It lists the routes that an earlier leader set, with only their services and their ports' names
// and numbers, so that the new leader keeps those numbers.
struct Welcome {
  std::vector<Route> routes;
};
// The members that only grow count from the last Counts for this Service, even if that was sent on an earlier link.
struct Counts {
  std::string service;
  ConnectionCounts counts;
};
struct RouteSet {
  std::string service;
  std::string error;  // Why the gateway cannot listen on one of the route's ports. Empty if it listens on all.
};
struct Question {
  RouteClient client;
};

using Message = std::variant<Hello, SetRoute, RemoveRoute, Verdict, Welcome, Counts, RouteSet, Question>;

// Returns one line, with its newline.
std::string encode(const Message& message);
// Empty for a message of an unknown kind.
Result<std::optional<Message>> decode(std::string_view line);

}  // namespace spate::link
