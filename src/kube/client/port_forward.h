#pragma once

#include "kube/client/api.h"
#include "kube/client/resource.h"

namespace spate {

// Sends HTTP requests to a port on a pod's loopback interface, as `kubectl port-forward` would carry them. It uses the
// WebSocket form of `pods/portforward`, which carries one TCP connection, and opens another whenever that one has
// ended.
class PortForward {
 public:
  // An error carries the API server's HTTP status, which is 403 if the caller may not use `pods/portforward`.
  static Task<Result<std::unique_ptr<PortForward>>> open(ServiceLocator& services, Api& api, const Url& server,
                                                         ObjectName pod, int port);

  // `url` is that of the pod's `portforward`, with the port. Nothing is opened until the first request.
  PortForward(ServiceLocator& services, Api& api, Url url);
  ~PortForward();

  // Only one request may be in flight. It may be sent twice. A request that fails or is cancelled does not affect the
  // next one.
  Task<Result<HttpResponse>> get(std::string target, size_t largest_reply);

 private:
  class Tunnel;

  Task<Result<std::unique_ptr<Tunnel>>> connect();

  ServiceLocator& services_;
  Api& api_;
  Url url_;
  std::unique_ptr<Tunnel> idle_;  // Null while a request is in flight, and after one has failed.
  Time idle_since_;
};

}  // namespace spate
