#include "net/http_server.h"

#include <sys/socket.h>

#include <cerrno>

#include "base/concurrency.h"
#include "net/http1_reader.h"

namespace spate {
namespace {

constexpr size_t kMostConnections = 256;
constexpr Duration kTimeForHandshake = 10s;
constexpr Duration kTimeForRequest = 30s;

// Without chunks, the end of the connection ends the body.
Task<> send_pieces(Stream& stream, BodyPieces pieces, bool in_chunks) {
  while (const auto piece = pieces()) {
    if (!piece->empty()) stream.send(in_chunks ? fmt::format("{:x}\r\n{}\r\n", piece->size(), *piece) : *piece);
    co_await stream.drain();
    // Unlike a yield, this ends the loop's batch, so that other sockets are served.
    co_await sleep_for(1us);
  }
  if (in_chunks) stream.send("0\r\n\r\n");
}

}  // namespace

HttpResponse text_response(int status, std::string text) {
  return {status, {{"content-type", "text/plain; charset=utf-8"}}, std::move(text)};
}

HttpServer::HttpServer(EventLoop& loop, std::unique_ptr<Descriptor> listener, Handler handler,
                       HttpServerOptions options)
    : loop_(loop),
      listener_(std::move(listener)),
      handler_(std::move(handler)),
      options_(std::move(options)),
      connections_(loop),
      acceptor_(loop, keep_accepting()) {}

Task<> HttpServer::keep_accepting() {
  for (;;) {
    while (connections_.size() >= kMostConnections) co_await closed_.wait();
    if (const int fd = accept4(listener_->fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC); fd >= 0) {
      connections_.spawn(serve(std::make_unique<Stream>(loop_, fd)), [this] { closed_.notify_all(); });
    } else if (errno == EAGAIN) {
      co_await listener_->readable();
    } else {
      co_await sleep_for(100ms);  // Out of descriptors, most likely.
    }
  }
}

Task<> HttpServer::serve(std::unique_ptr<Stream> stream) {
  if (options_.tls && !co_await within(kTimeForHandshake, stream->accept_tls(options_.tls()))) co_return;
  std::string buffer;
  for (bool open = true; open;) open = (co_await within(kTimeForRequest, serve_one(*stream, buffer))).value_or(false);
}

Task<Result<bool>> HttpServer::serve_one(Stream& stream, std::string& buffer) {
  Http1Reader reader(stream, buffer, Http1Reader::Expect::request);
  CO_TRY_VOID(co_await reader.read_head());
  const size_t question = reader.target.find('?');
  BodyPieces pieces;
  ServedRequest request{reader.method,
                        reader.target.substr(0, question),
                        question == std::string::npos ? "" : reader.target.substr(question + 1),
                        std::move(reader.headers),
                        {},
                        stream.client_certificates(),
                        &pieces};
  while (request.body.size() <= options_.largest_body) {
    CO_TRY(const std::string piece, co_await reader.next());
    if (piece.empty()) break;
    request.body += piece;
  }
  HttpResponse response = text_response(413, "the request is too large\n");
  if (request.body.size() <= options_.largest_body) response = co_await handler_(std::move(request));
  const bool keep = reader.leaves_connection_usable();
  if (!pieces) response.headers.set("content-length", std::to_string(response.body.size()));
  if (pieces && keep) response.headers.set("transfer-encoding", "chunked");
  if (!keep) response.headers.set("connection", "close");
  stream.send(fmt::format("HTTP/1.1 {} {}\r\n{}{}", response.status, response.ok() ? "OK" : "Error",
                          response.headers.to_wire(), reader.method == "HEAD" ? "" : response.body));
  if (pieces && reader.method != "HEAD") co_await send_pieces(stream, std::move(pieces), keep);
  co_await stream.drain();
  co_return keep;
}

}  // namespace spate
