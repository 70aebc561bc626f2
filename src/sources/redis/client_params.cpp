// Declares and checks the trigger parameters that say how to reach Redis and log in.

#include "sources/redis/client_params.h"

#include <algorithm>

#include "base/text.h"

namespace spate::redis {
namespace {

constexpr size_t kMostAddresses = 100;

constexpr const char* kAnyAddressHelp = "The server, or the sentinels or some nodes of the cluster, as host:port.";
constexpr uint16_t kDefaultPort = 6379;

const char* address_help(Topology topology) {
  switch (topology) {
    case Topology::cluster: return "Some nodes of the cluster, as host:port. The others are discovered.";
    case Topology::sentinel: return "The sentinels, as host:port.";
    case Topology::single: break;
  }
  return "The server, as host:port. If several are listed, only the first is used.";
}

Result<Address> address_of(const std::string& host, uint16_t port) {
  const bool is_bare_ipv6 = !host.starts_with('[') && std::ranges::count(host, ':') > 1;
  return parse_address(fmt::format("{}:{}", is_bare_ipv6 ? "[" + host + "]" : host, port));
}

}  // namespace

void ClientParams::declare(Params& params) {
  declare_addresses(params);
  Access& access = settings_.access;
  params.add(access.username, "username", "ACL user.").from({kMetadata, kEnv, kAuth}).tenant_may_set();
  params.add(access.password, "password", "Password of the server, or of the ACL user.")
      .from({kMetadata, kEnv, kAuth})
      .tenant_may_set();
  declare_sentinel(params);
  if (choice_ && choice_->allows_cluster)
    params.add(is_cluster_, "cluster", "The addresses are nodes of a Redis Cluster.").or_default("false");
  params
      .add(access.database, "databaseIndex",
           settings_.topology == Topology::cluster ? "Has no effect on a cluster." : "Number of the database.")
      .at_least(0)
      .or_default("0")
      .tenant_may_set();
  params.add(enable_tls_, "enableTLS", "Connect with TLS.").tenant_may_set();
  tls_.declare_switch(params, "Another way to set enableTLS.").or_default("");
  tls_.declare_certificates(params).alias("Cert");
  tls_.declare_unsafe_ssl(params);
}

void ClientParams::declare_addresses(Params& params) {
  params.add(addresses_, "address", choice_ ? kAnyAddressHelp : address_help(settings_.topology))
      .alias("addresses")
      .from({kMetadata, kAuth, kEnv})
      .not_a_credential();
  params.add(hosts_, "host", "Host names. Together with `port`, an alternative to `address`.")
      .alias("hosts")
      .from({kMetadata, kEnv, kAuth})
      .not_a_credential();
  params.add(ports_, "port", "One port for each host.")
      .alias("ports")
      .from({kMetadata, kEnv, kAuth})
      .not_a_credential();
}

void ClientParams::declare_sentinel(Params& params) {
  if (!choice_ && settings_.topology != Topology::sentinel) {
    for (const char* name : {"sentinelMaster", "sentinelUsername", "sentinelPassword"}) {
      params.obsolete(name, "has an effect only in redis-sentinel and redis-sentinel-streams")
          .from({kMetadata, kAuth, kEnv});
    }
    return;
  }
  Access& access = settings_.sentinel_access;
  access.wants_tracking = false;
  params
      .add(settings_.master_name, "sentinelMaster",
           choice_ ? "The sentinels' name for the master. Setting it makes the addresses those of sentinels."
                   : "The sentinels' name for the master.")
      .from({kMetadata, kAuth, kEnv})
      .required(!choice_)
      .not_a_credential();
  params.add(access.username, "sentinelUsername", "ACL user on the sentinels.")
      .from({kMetadata, kAuth, kEnv})
      .tenant_may_set();
  params.add(access.password, "sentinelPassword", "Password of the sentinels.")
      .from({kMetadata, kAuth, kEnv})
      .tenant_may_set();
}

void ClientParams::choose_topology(Params& params) {
  if (!params.missing("sentinelMaster")) settings_.topology = Topology::sentinel;
  if (!is_cluster_) return;
  settings_.topology = Topology::cluster;
  if (params.given("sentinelMaster"))
    params.error("cluster", "cannot be used with sentinelMaster", "keep one of the two");
}

void ClientParams::check_url(Params& params, std::string_view name, const Url& url) {
  settings_.addresses = {{url.address.host, url.address.port == 0 ? kDefaultPort : url.address.port}};
  int64_t& database = settings_.access.database;
  if (url.path.size() > 1) database = parse_integer(url.path.substr(1)).value_or(-1);
  if (database < 0) params.error(name, "must end in the number of a database", "write it as in redis://name:6379/0");
  check_login(params, url, url.scheme == "rediss");
}

void ClientParams::check_login(Params& params, const Url& url, bool uses_tls) {
  Access& access = settings_.access;
  if (access.username.empty()) access.username = url.user;
  if (access.password.empty()) access.password = url.password;
  if (uses_tls) enable_tls_ = true;
  check_tls(params);
}

void ClientParams::check(Params& params) {
  if (choice_) choose_topology(params);
  check_addresses(params);
  check_tls(params);
  if (settings_.topology == Topology::cluster && std::exchange(settings_.access.database, 0) != 0) {
    params.warning("databaseIndex", "has no effect on a cluster, where database 0 is read", "remove it");
  }
}

void ClientParams::check_addresses(Params& params) {
  for (const auto& text : addresses_) {
    if (const auto address = parse_address(text)) {
      settings_.addresses.push_back(*address);
    } else {
      params.error("address", fmt::format("{}, got {}", address.error().message, params.shown("address", text)),
                   "write it as in redis.default.svc:6379; the password, the database and TLS have parameters of their "
                   "own");
    }
  }
  check_hosts_and_ports(params);
  const auto is_empty = [&](std::string_view name, const auto& list) {
    return list.empty() && (params.missing(name) || params.given(name));
  };
  if (is_empty("address", addresses_)) {
    if (is_empty("host", hosts_)) {
      params.error("address", "is required", "set address to host:port, or set host and port");
    } else if (is_empty("port", ports_)) {
      params.error("port", "is required with host", "set port, or use address in place of both");
    }
  }
  auto& addresses = settings_.addresses;
  if (settings_.topology == Topology::single && addresses.size() > 1) {
    addresses.resize(1);
    params.warning(addresses_.empty() ? "host" : "address", "only the first server is used",
                   choice_ ? "give one, or set sentinelMaster or, for BullMQ, cluster"
                           : "give one, or use the trigger type for a cluster or for sentinels");
  } else if (addresses.size() > kMostAddresses) {
    params.error("address", fmt::format("lists more than {} servers", kMostAddresses), "a few are enough");
  }
}

void ClientParams::check_hosts_and_ports(Params& params) {
  if (hosts_.empty() || ports_.empty()) return;
  if (hosts_.size() != ports_.size()) {
    return params.error("port", fmt::format("the hosts number {}, and the ports {}", hosts_.size(), ports_.size()),
                        "give one port for each host");
  }
  for (size_t i = 0; i < hosts_.size(); ++i) {
    const std::string& host = hosts_[i];
    const int64_t port = parse_integer(ports_[i]).value_or(0);
    if (port < 1 || port > UINT16_MAX) {
      params.error("port", "must be a number from 1 to 65535, got " + params.shown("port", ports_[i]), "correct it");
    } else if (const auto address = address_of(host, static_cast<uint16_t>(port))) {
      settings_.addresses.push_back(*address);
    } else {
      params.error("host", "must be a host name or an IP address, got " + params.shown("host", host),
                   "leave out any scheme and port");
    }
  }
}

void ClientParams::check_tls(Params& params) {
  const bool switched_on = tls_.is_switched_on();
  if (enable_tls_ && !tls_.switch_text.empty() && *enable_tls_ != switched_on) {
    return params.error("enableTLS", "contradicts tls in the TriggerAuthentication", "set only one of them");
  }
  if (enable_tls_.value_or(switched_on)) {
    TlsParams::check(params);
    settings_.access.tls = settings_.sentinel_access.tls = tls_.settings();
    return;
  }
  TlsParams::check_left_off(params, "enableTLS");
  if (params.given("ca") || params.given("cert")) {
    params.warning(params.given("ca") ? "ca" : "cert", "has no effect, as TLS is off", "set enableTLS to true");
  }
}

}  // namespace spate::redis
