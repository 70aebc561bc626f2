#pragma once

#include "base/result.h"
#include "net/loop/event_loop.h"
#include "net/tls/pem.h"

struct ssl_st;

namespace spate {

// One TCP connection, with or without TLS, for use from coroutines. It has no timeouts of its own, so wrap calls in
// `with_timeout`.
class Stream {
 public:
  Stream(EventLoop& loop, int fd);

  int fd() const { return socket_.fd(); }  // For setting socket options.

  Task<Result<>> finish_connecting();
  // The client's side of the TLS handshake. It verifies the server as `host`, unless the context disables verification.
  // `protocols` are offered by ALPN.
  Task<Result<>> start_tls(TlsContext context, std::string host, std::vector<std::string> protocols);
  // The protocol that ALPN selected. Empty if there is none.
  std::string protocol() const;
  // The server's side of the TLS handshake.
  Task<Result<>> accept_tls(TlsContext context);
  // After `accept_tls`: the client's certificate chain, leaf first. The client has proved that it holds the leaf's key,
  // but the chain has not been verified.
  Certificates client_certificates() const;

  // Queues bytes. Everything queued in one turn of the loop is sent together. A failure is reported by `receive`.
  void send(std::string_view bytes);
  // Waits until all queued bytes have been sent, or sending has failed.
  Task<> drain();

  // Appends at least one byte to `buffer`. The end of the stream is an error too, after which `ended()` is true.
  Task<Result<>> receive(std::string& buffer);
  // Makes the next `receive` return these bytes, which were read past the end of a proxy's reply.
  void put_back(std::string bytes) { put_back_ = std::move(bytes); }
  bool ended() const { return ended_; }

  // Checks an idle connection. Returns false if the peer has closed it, or has sent unexpected data.
  bool is_reusable();

 private:
  enum class Blocked { no, on_read, on_write };
  struct Progress {
    size_t bytes = 0;
    Blocked blocked = Blocked::no;
  };

  ssl_st* attach_tls(TlsContext context);
  Task<Result<>> handshake();
  Result<Progress> read_some(std::string& buffer);
  Result<Progress> write_some();
  Result<Progress> socket_outcome(ssize_t count, Blocked direction);
  Result<Progress> tls_outcome(int count);
  Wait unblocked(Blocked blocked);
  Task<> keep_sending();
  void give_up(Error error);

  Descriptor socket_;
  TlsContext context_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
  std::string put_back_;
  std::string outgoing_;
  std::optional<Error> send_error_;
  bool ended_ = false;
  Signal outgoing_changed_;
  Running sender_;
};

}  // namespace spate
