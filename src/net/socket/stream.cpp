// Non-blocking reads, writes and TLS handshakes on one TCP connection.
#include "net/socket/stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/text.h"

namespace spate {
namespace {

constexpr size_t kMostQueued = size_t{64} << 20;

void set_option(int fd, int level, int name, int value) { setsockopt(fd, level, name, &value, sizeof value); }

Error system_error(int number) {
  if (number == EPIPE) return {"the server closed the connection"};
  return {to_lower(std::strerror(number)), number == ETIMEDOUT ? ErrorKind::timed_out : ErrorKind::other};
}

}  // namespace

Stream::Stream(EventLoop& loop, int fd) : socket_(loop, fd), tls_(nullptr, SSL_free), sender_(loop, keep_sending()) {
  set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
  // With these keepalives, a vanished peer is noticed within a minute, and NATs do not drop an idle connection.
  set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 3);
}

Task<Result<>> Stream::finish_connecting() {
  co_await socket_.writable();
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(socket_.fd(), SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) co_return fail(system_error(error));
  co_return {};
}

SSL* Stream::attach_tls(TlsContext context) {
  context_ = std::move(context);
  SSL* outer = tls_.release();
  tls_.reset(SSL_new(context_.get()));
  SSL* tls = tls_.get();
  if (outer == nullptr) {
    SSL_set_fd(tls, socket_.fd());
  } else {
    // Through an https proxy, the TLS session with the server runs inside the session with the proxy, and takes
    // ownership of that outer session.
    BIO* tunnel = BIO_new(BIO_f_ssl());
    BIO_set_ssl(tunnel, outer, BIO_CLOSE);
    SSL_set_bio(tls, tunnel, tunnel);
  }
  SSL_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_set_read_ahead(tls, 1);
  return tls;
}

Task<Result<>> Stream::handshake() {
  for (;;) {
    ERR_clear_error();
    CO_TRY(const Progress progress, tls_outcome(SSL_do_handshake(tls_.get())));
    if (progress.blocked == Blocked::no) co_return {};
    co_await unblocked(progress.blocked);
  }
}

Task<Result<>> Stream::start_tls(TlsContext context, std::string host, std::vector<std::string> protocols) {
  // Plaintext that arrived before the handshake must not be mistaken for data that came through TLS.
  if (!put_back_.empty()) co_return fail("TLS handshake failed: the server sent data before the handshake began");
  SSL* tls = attach_tls(std::move(context));
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host.c_str()) != 1) {
    if (host.ends_with('.')) host.pop_back();
    SSL_set1_host(tls, host.c_str());
    SSL_set_tlsext_host_name(tls, host.c_str());
  }
  std::string offer;
  for (const auto& name : protocols) offer += static_cast<char>(name.size()) + name;
  SSL_set_alpn_protos(tls, reinterpret_cast<const unsigned char*>(offer.data()), offer.size());
  SSL_set_connect_state(tls);
  const auto outcome = co_await handshake();
  if (outcome) co_return {};
  const long verdict = SSL_get_verify_result(tls);
  if (verdict != X509_V_OK && SSL_get_verify_mode(tls) != SSL_VERIFY_NONE) {
    co_return fail("the server's certificate is not trusted: {}", X509_verify_cert_error_string(verdict));
  }
  co_return fail("TLS handshake failed: {}", outcome.error().message);
}

Task<Result<>> Stream::accept_tls(TlsContext context) {
  SSL_set_accept_state(attach_tls(std::move(context)));
  co_return co_await handshake();
}

Certificates Stream::client_certificates() const {
  X509* own = tls_ ? SSL_get1_peer_certificate(tls_.get()) : nullptr;
  if (own == nullptr) return {};
  Certificates chain{{own, X509_free}};
  const auto* issuers = SSL_get_peer_cert_chain(tls_.get());
  for (int i = 0; i < sk_X509_num(issuers); ++i) {
    if (X509* issuer = sk_X509_value(issuers, i); X509_up_ref(issuer) == 1) chain.emplace_back(issuer, X509_free);
  }
  return chain;
}

std::string Stream::protocol() const {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  if (tls_) SSL_get0_alpn_selected(tls_.get(), &name, &size);
  return size == 0 ? "" : std::string(reinterpret_cast<const char*>(name), size);
}

void Stream::send(std::string_view bytes) {
  if (send_error_) return;
  if (outgoing_.size() > kMostQueued) return give_up({"the peer does not read what is sent"});
  outgoing_ += bytes;
  outgoing_changed_.notify_all();
}

Task<> Stream::drain() {
  while (!outgoing_.empty()) co_await outgoing_changed_.wait();
}

Task<> Stream::keep_sending() {
  while (!send_error_) {
    if (outgoing_.empty()) {
      outgoing_changed_.notify_all();
      co_await outgoing_changed_.wait();
    } else if (const auto progress = write_some(); !progress) {
      give_up(progress.error());
    } else if (progress->blocked != Blocked::no) {
      co_await unblocked(progress->blocked);
    } else {
      outgoing_.erase(0, progress->bytes);
    }
  }
}

void Stream::give_up(Error error) {
  send_error_ = std::move(error);
  outgoing_.clear();
  outgoing_changed_.notify_all();
  shutdown(socket_.fd(), SHUT_RDWR);
}

Task<Result<>> Stream::receive(std::string& buffer) {
  // Keeps a peer that sends without pause from monopolizing the event loop.
  co_await yield();
  for (;;) {
    const auto progress = read_some(buffer);
    if (!progress) co_return fail(ended_ && send_error_ ? *send_error_ : progress.error());
    if (progress->blocked == Blocked::no) co_return {};
    co_await unblocked(progress->blocked);
  }
}

bool Stream::is_reusable() {
  std::string unexpected;
  return !send_error_ && read_some(unexpected) && unexpected.empty();
}

Result<Stream::Progress> Stream::read_some(std::string& buffer) {
  if (!put_back_.empty()) {
    buffer += put_back_;
    return Progress{std::exchange(put_back_, {}).size()};
  }
  std::array<char, 16384> chunk;
  if (tls_) ERR_clear_error();
  TRY(const Progress progress,
      tls_ ? tls_outcome(SSL_read(tls_.get(), chunk.data(), chunk.size()))
           : socket_outcome(recv(socket_.fd(), chunk.data(), chunk.size(), 0), Blocked::on_read));
  buffer.append(chunk.data(), progress.bytes);
  return progress;
}

Result<Stream::Progress> Stream::write_some() {
  if (!tls_)
    return socket_outcome(::send(socket_.fd(), outgoing_.data(), outgoing_.size(), MSG_NOSIGNAL), Blocked::on_write);
  ERR_clear_error();
  return tls_outcome(SSL_write(tls_.get(), outgoing_.data(), static_cast<int>(outgoing_.size())));
}

Result<Stream::Progress> Stream::socket_outcome(ssize_t count, Blocked direction) {
  if (count > 0) return Progress{static_cast<size_t>(count)};
  if (count < 0 && errno == EAGAIN) return Progress{0, direction};
  if (count < 0) return fail(system_error(errno));
  ended_ = true;
  return fail("the server closed the connection");
}

Result<Stream::Progress> Stream::tls_outcome(int count) {
  switch (SSL_get_error(tls_.get(), count)) {
    case SSL_ERROR_NONE: return Progress{static_cast<size_t>(count)};
    case SSL_ERROR_WANT_READ: return Progress{0, Blocked::on_read};
    case SSL_ERROR_WANT_WRITE: return Progress{0, Blocked::on_write};
    case SSL_ERROR_ZERO_RETURN: return socket_outcome(0, Blocked::no);
    case SSL_ERROR_SYSCALL: return fail(system_error(errno == 0 ? ECONNRESET : errno));
    default: return fail("{}", take_tls_error());
  }
}

Wait Stream::unblocked(Blocked blocked) {
  return blocked == Blocked::on_read ? socket_.readable() : socket_.writable();
}

}  // namespace spate
