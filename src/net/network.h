#pragma once

#include "base/concurrency.h"
#include "net/blocking_pool.h"
#include "net/stream.h"

namespace spate {

// Opens connections. Get it with `services.get<Network>()`.
class Network {
 public:
  Network(EventLoop& loop, NetworkSettings settings);

  EventLoop& loop() const { return loop_; }
  const NetworkSettings& settings() const { return settings_; }

  // The host's IP addresses, as text.
  Task<Result<std::vector<std::string>>> resolve(std::string host);
  // Tries each address of the host in turn. With `tls`, also shakes hands.
  Task<Result<std::unique_ptr<Stream>>> connect(Address address, std::optional<TlsSettings> tls = {});
  Task<Result<>> secure(Stream& stream, TlsSettings tls, std::string host, std::vector<std::string> protocols = {});

 private:
  Task<Result<std::unique_ptr<Stream>>> connect_to_ip(std::string ip, uint16_t port);

  EventLoop& loop_;
  NetworkSettings settings_;
  TlsContexts tls_{settings_};
  BlockingPool resolvers_;
  SingleFlight<Result<std::vector<std::string>>> lookups_;
};

// Listens on "host:port", or on every interface for ":port".
Result<std::unique_ptr<Descriptor>> listen_on(EventLoop& loop, const std::string& address);

}  // namespace spate
