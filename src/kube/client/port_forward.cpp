#include "kube/client/port_forward.h"

#include <sys/socket.h>

#include "base/text.h"
#include "net/http/http1_reader.h"
#include "net/http/proxy.h"
#include "net/http/websocket.h"
#include "net/socket/stream.h"

namespace spate {
namespace {

// Each message begins with its channel number. The first message on each channel holds only the port number.
constexpr std::string_view kProtocol = "v4.channel.k8s.io";
constexpr char kDataChannel = 0;
constexpr char kErrorChannel = 1;
constexpr size_t kLargestError = size_t{64} << 10;
constexpr int kSwitchingProtocols = 101;
// spate's HTTP server closes a connection after 30 s without a request, and a proxy on the way may drop an idle one
// without a word.
constexpr Duration kLongestIdle = 20s;

Task<Result<std::unique_ptr<Stream>>> dial(Network& network, Url server, HttpRoute route) {
  const auto proxy = route.proxy ? route.proxy : network.settings().proxy_for(server);
  CO_TRY(auto stream,
         co_await (proxy ? connect_by_proxy(network, *proxy, server.address, route) : network.connect(server.address)));
  // Only HTTP/1.1 can upgrade to WebSocket.
  if (server.scheme == "https")
    CO_TRY_VOID(co_await network.secure(*stream, route.tls, server.address.host, {"http/1.1"}));
  co_return stream;
}

Task<Result<HttpResponse>> read_reply(Stream& stream, std::string& buffer, size_t largest) {
  Http1Reader reader(stream, buffer, Http1Reader::Expect::response);
  CO_TRY_VOID(co_await reader.read_head());
  HttpResponse reply{reader.status, reader.headers};
  while (reply.body.size() <= largest) {
    CO_TRY(const std::string piece, co_await reader.next());
    if (piece.empty()) co_return reply;
    reply.body += piece;
  }
  co_return fail(ErrorKind::too_large, "the reply is larger than {} bytes", largest);
}

}  // namespace

// One WebSocket, and the TCP connection to the pod that it carries.
class PortForward::Tunnel {
 public:
  // `socket` has completed the WebSocket handshake, and `received` holds the bytes that followed the handshake.
  Tunnel(EventLoop& loop, std::unique_ptr<Stream> socket, std::string received, std::array<int, 2> socket_pair)
      : socket_(std::move(socket)),
        received_(std::move(received)),
        inlet_(std::make_unique<Stream>(loop, socket_pair[0])),
        outlet_(loop, socket_pair[1]),
        relaying_(loop, relay()) {}

  bool is_open() const { return inlet_ != nullptr; }

  Task<Result<HttpResponse>> get(std::string target, size_t largest_reply) {
    const std::string request = fmt::format("{}GET {} HTTP/1.1\r\nhost: localhost\r\n\r\n", kDataChannel, target);
    socket_->send(websocket::client_frame(websocket::Opcode::binary, request));
    auto reply = co_await read_reply(outlet_, unparsed_, largest_reply);
    if (!reply && !error_.empty()) co_return fail("{}", printable(error_, 500));
    co_return reply;
  }

 private:
  Task<> relay() {
    const auto ended = co_await copy_messages();
    if (!ended) error_ = ended.error().message;
    inlet_.reset();
  }

  Task<Result<>> copy_messages() {
    std::array<bool, 2> port_received{};
    for (;;) {
      CO_TRY(const auto message, co_await websocket::receive(*socket_, received_));
      if (message.empty() || (message[0] != kDataChannel && message[0] != kErrorChannel)) continue;
      if (!std::exchange(port_received.at(static_cast<size_t>(message[0])), true)) continue;
      if (message[0] == kErrorChannel) co_return fail("{}", message.substr(1));
      inlet_->send(std::string_view(message).substr(1));
      co_await inlet_->drain();
    }
  }

  std::unique_ptr<Stream> socket_;
  std::string received_;
  // The pod's bytes are written to `inlet_` and read from `outlet_`, a socket pair, so that Http1Reader can parse them.
  std::unique_ptr<Stream> inlet_;
  Stream outlet_;
  std::string unparsed_;
  std::string error_;  // Why the tunnel ended, such as a message from the kubelet.
  Running relaying_;
};

Task<Result<std::unique_ptr<PortForward>>> PortForward::open(ServiceLocator& services, Api& api, const Url& server,
                                                             ObjectName pod, int port) {
  Url url = server;
  url.append_path(Resource{"v1", "pods"}.path_of(pod) + "/portforward").add_query("ports", std::to_string(port));
  auto forward = std::make_unique<PortForward>(services, api, std::move(url));
  CO_TRY(forward->idle_, co_await forward->connect());
  forward->idle_since_ = api.loop().now();
  co_return forward;
}

PortForward::PortForward(ServiceLocator& services, Api& api, Url url)
    : services_(services), api_(api), url_(std::move(url)) {}

PortForward::~PortForward() = default;

Task<Result<std::unique_ptr<PortForward::Tunnel>>> PortForward::connect() {
  CO_TRY(const auto credentials, co_await api_.credentials().get());
  Headers headers = credentials->headers;
  headers.set("host", url_.authority());
  headers.set("user-agent", kFieldManager);
  websocket::ask_for_upgrade(headers, kProtocol);
  CO_TRY_VOID(headers.check());
  CO_TRY(auto socket, co_await dial(services_.get<Network>(), url_, *credentials->route));
  socket->send(fmt::format("GET {} HTTP/1.1\r\n{}", url_.target(), headers.to_wire()));
  std::string received;
  CO_TRY(const HttpResponse reply, co_await read_reply(*socket, received, kLargestError));
  if (reply.status != kSwitchingProtocols) co_return fail(api_error(reply));
  if (!websocket::accepts(headers, reply.headers))
    co_return fail("the server did not accept the WebSocket subprotocol {}", kProtocol);
  std::array<int, 2> pair{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair.data()) != 0)
    co_return fail("cannot open a socket pair for port forwarding");
  co_return std::make_unique<Tunnel>(services_.get<EventLoop>(), std::move(socket), std::move(received), pair);
}

Task<Result<HttpResponse>> PortForward::get(std::string target, size_t largest_reply) {
  auto tunnel = std::move(idle_);
  Result<HttpResponse> reply = fail("the connection has ended");
  if (tunnel && tunnel->is_open() && api_.loop().now() - idle_since_ < kLongestIdle)
    reply = co_await tunnel->get(target, largest_reply);
  // A connection may also end just as the request is sent, so any failure of an old one gets a second try.
  if (!reply && !failed_with(reply, ErrorKind::too_large)) {
    CO_TRY(tunnel, co_await connect());
    reply = co_await tunnel->get(target, largest_reply);
  }
  if (reply) {
    idle_ = std::move(tunnel);
    idle_since_ = api_.loop().now();
  }
  co_return reply;
}

}  // namespace spate
