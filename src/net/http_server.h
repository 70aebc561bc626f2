#pragma once

#include <functional>

#include "net/http.h"
#include "net/stream.h"

namespace spate {

// Gives a body piece by piece, and then nothing. The loop turns between two pieces.
using BodyPieces = std::function<std::optional<std::string>()>;

struct ServedRequest {
  std::string method;
  std::string path;  // Encoded, as is the query.
  std::string query;
  Headers headers;
  std::string body;
  Certificates client_certificates;    // Not verified.
  BodyPieces* reply_pieces = nullptr;  // For the handler to set, in place of a body that would be large.
};

struct HttpServerOptions {
  std::function<TlsContext()> tls;  // Asked for each connection. Unset for plain HTTP.
  size_t largest_body = size_t{4} << 20;
};

// A small HTTP/1.1 server, with limits on connections, size and time.
class HttpServer {
 public:
  using Handler = std::function<Task<HttpResponse>(ServedRequest)>;

  HttpServer(EventLoop& loop, std::unique_ptr<Descriptor> listener, Handler handler, HttpServerOptions options = {});

 private:
  Task<> keep_accepting();
  Task<> serve(std::unique_ptr<Stream> stream);
  // Tells whether the connection may carry another request.
  Task<Result<bool>> serve_one(Stream& stream, std::string& buffer);

  EventLoop& loop_;
  std::unique_ptr<Descriptor> listener_;
  Handler handler_;
  HttpServerOptions options_;
  Signal closed_;
  TaskGroup connections_;
  Running acceptor_;
};

HttpResponse text_response(int status, std::string text);

}  // namespace spate
