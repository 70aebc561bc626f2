#pragma once

#include <map>

#include "base/services.h"
#include "net/http.h"

namespace spate {

class HttpPool;
class Network;

// HTTP/1.1 and HTTP/2, with shared connections, TLS and proxies. It follows no redirect, and any status is a
// success. Get it with `services.get<HttpClient>()`.
class HttpClient {
 public:
  explicit HttpClient(Services& services);

  // The whole reply, within the request's timeout and size limit.
  Task<Result<HttpResponse>> send(HttpRequest request);
  // For a reply that streams. It returns with the headers, and the deadlines and limits are the caller's.
  Task<Result<std::unique_ptr<HttpExchange>>> open(HttpRequest request);

 private:
  Task<Result<HttpResponse>> exchange(HttpRequest request);
  std::shared_ptr<HttpPool> pool_for(const HttpRequest& request);
  void sweep();

  Network& network_;
  std::map<std::string, std::shared_ptr<HttpPool>> pools_;
  Alarm sweeper_;
};

}  // namespace spate
