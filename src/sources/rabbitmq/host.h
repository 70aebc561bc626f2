#pragma once

#include "sources/rabbitmq/amqp_frames.h"

namespace spate::rabbitmq {

// The `host` parameter, taken apart.
struct Host {
  bool is_amqp() const { return url.scheme.starts_with("amqp"); }

  Url url;  // With its port, and with the path that comes before the vhost.
  std::string vhost;
};

// `vhost_name`, if not empty, replaces the URL's. The error never repeats the text.
Result<Host> parse_host(std::string_view text, const std::string& vhost_name);

// `tls` is used for amqps.
Result<amqp::Endpoint> amqp_endpoint(const Host& host, const TlsSettings& tls);

}  // namespace spate::rabbitmq
