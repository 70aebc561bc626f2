#include "net/network.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/text.h"
#include "net/listen.h"

namespace spate {
namespace {

constexpr int kResolverThreads = 32;
// An address that swallows packets must leave time for the host's other ones.
constexpr Duration kTimeForEachAddress = 1200ms;

using AddressInfo = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

Result<AddressInfo> look_up(const std::string& host, uint16_t port, int flags) {
  const addrinfo hints{.ai_flags = flags, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found); error != 0) {
    return fail("cannot resolve {}: {}", host, to_lower(gai_strerror(error)));
  }
  return AddressInfo(found, freeaddrinfo);
}

Result<std::vector<std::string>> look_up_ips(const std::string& host) {
  TRY(const AddressInfo found, look_up(host, 0, 0));
  std::vector<std::string> ips;
  for (const addrinfo* entry = found.get(); entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> ip{};
    getnameinfo(entry->ai_addr, entry->ai_addrlen, ip.data(), ip.size(), nullptr, 0, NI_NUMERICHOST);
    ips.emplace_back(ip.data());
  }
  return ips;
}

Result<int> open_socket(const addrinfo& address) {
  const int fd = socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (fd < 0) return fail("cannot open a socket: {}", to_lower(std::strerror(errno)));
  return fd;
}

}  // namespace

Result<std::unique_ptr<Descriptor>> listen_at(EventLoop& loop, const std::string& host, uint16_t port) {
  TRY(const AddressInfo found, look_up(host, port, 0));
  TRY(const int fd, open_socket(*found));
  auto listener = std::make_unique<Descriptor>(loop, fd);
  const int on = 1;
  const int off = 0;
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (found->ai_family == AF_INET6) setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  if (bind(fd, found->ai_addr, found->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0) {
    return fail("{}", to_lower(std::strerror(errno)));
  }
  return listener;
}

uint16_t port_of(const Descriptor& listener) {
  sockaddr_in6 address{};  // The port has the same place in both families.
  socklen_t size = sizeof address;
  getsockname(listener.fd(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

Network::Network(EventLoop& loop, NetworkSettings settings)
    : loop_(loop), settings_(std::move(settings)), resolvers_(loop, kResolverThreads) {}

Task<Result<std::vector<std::string>>> Network::resolve(std::string host) {
  if (look_up(host, 0, AI_NUMERICHOST)) co_return std::vector{host};
  co_return co_await lookups_.join(
      host, resolvers_.run<Result<std::vector<std::string>>>([host] { return look_up_ips(host); }));
}

Task<Result<std::unique_ptr<Stream>>> Network::connect_to_ip(std::string ip, uint16_t port) {
  CO_TRY(const AddressInfo found, look_up(ip, port, AI_NUMERICHOST));
  CO_TRY(const int fd, open_socket(*found));
  const int error = ::connect(fd, found->ai_addr, found->ai_addrlen) == 0 ? 0 : errno;
  auto stream = std::make_unique<Stream>(loop_, fd);
  if (error != 0 && error != EINPROGRESS) co_return fail("{}", to_lower(std::strerror(error)));
  CO_TRY_VOID(co_await stream->finish_connecting());
  co_return stream;
}

Task<Result<std::unique_ptr<Stream>>> Network::connect(Address address, std::optional<TlsSettings> tls) {
  CO_TRY(const auto ips, co_await resolve(address.host));
  Result<std::unique_ptr<Stream>> stream = fail("cannot resolve {}", address.host);
  for (const auto& ip : ips) {
    auto attempt = connect_to_ip(ip, address.port);
    if (&ip != &ips.back()) attempt = within(kTimeForEachAddress, std::move(attempt));
    stream = co_await std::move(attempt);
    if (stream) break;
  }
  if (stream && tls) CO_TRY_VOID(co_await secure(**stream, std::move(*tls), address.host));
  co_return stream;
}

Task<Result<>> Network::secure(Stream& stream, TlsSettings tls, std::string host, std::vector<std::string> protocols) {
  CO_TRY(auto context, tls_.client(tls));
  co_return co_await stream.start_tls(std::move(context), tls.server_name.empty() ? host : tls.server_name,
                                      std::move(protocols));
}

Result<std::unique_ptr<Descriptor>> listen_on(EventLoop& loop, const std::string& address) {
  const bool everywhere = address.starts_with(':');
  const auto parsed = parse_address(everywhere ? "[::]" + address : address);
  if (!parsed) return fail("cannot listen on {}: it {}", quote(address), parsed.error().message);
  auto listener = listen_at(loop, parsed->host, parsed->port);
  // IPv6 may be switched off.
  if (!listener && everywhere) listener = listen_at(loop, "0.0.0.0", parsed->port);
  if (!listener) return fail("cannot listen on {}: {}", address, listener.error().message);
  return listener;
}

}  // namespace spate
