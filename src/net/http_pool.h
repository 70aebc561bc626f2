#pragma once

#include "net/http2_connection.h"
#include "net/network.h"

namespace spate {

// The connections to one server by one route: one for HTTP/2, and for HTTP/1.1 a few, or more while requests queue.
class HttpPool : public std::enable_shared_from_this<HttpPool> {
 public:
  HttpPool(Network& network, const Url& url, HttpRoute route);

  Task<Result<std::unique_ptr<HttpExchange>>> lease();
  // Closes what has long been idle, and tells whether any connection is left.
  bool sweep();

 private:
  struct Idle {
    std::unique_ptr<Stream> stream;
    Time since;
  };

  std::unique_ptr<HttpExchange> reuse();
  Time may_dial_at(Time waiting_since) const;
  Task<Result<std::unique_ptr<Stream>>> dial();
  // Whether a proxy must connect us to the server, rather than forward each request.
  bool needs_tunnel() const { return secure_ || route_.http2_only || !route_.dial_ip.empty(); }
  std::shared_ptr<void> count_as_busy();
  std::unique_ptr<HttpExchange> lend(std::unique_ptr<Stream> stream, bool reused, std::shared_ptr<void> busy);
  void keep(std::unique_ptr<Stream> stream);

  Network& network_;
  Address address_;
  bool secure_;
  HttpRoute route_;
  bool may_be_http2_;
  std::vector<std::shared_ptr<Http2Connection>> multiplexed_;
  std::vector<Idle> idle_;
  int busy_ = 0;
  Time dialed_at_ = kLongAgo;
  Time freed_at_ = kLongAgo;
  Semaphore turn_{1};
  Signal freed_;
};

}  // namespace spate
