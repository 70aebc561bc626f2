// The MySQL and MariaDB driver. The login runs on a worker thread. Queries use libmariadb's non-blocking API on the
// event loop.

#include "sources/db/mysql.h"

#include <fcntl.h>
#include <mariadb/errmsg.h>
#include <mariadb/mysql.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/text.h"
#include "net/socket/network.h"
#include "sources/db/sql.h"
#include "sources/db/threads.h"
#include "sources/libraries/loaded_library.h"
#include "sources/libraries/pem_files.h"

namespace spate::db {
namespace {

LoadedLibrary library("libmariadb.so.3", "libmariadb3");
SPATE_LOADED(library, mysql_close);
SPATE_LOADED(library, mysql_errno);
SPATE_LOADED(library, mysql_error);
SPATE_LOADED(library, mysql_fetch_lengths);
SPATE_LOADED(library, mysql_fetch_row_cont);
SPATE_LOADED(library, mysql_fetch_row_start);
SPATE_LOADED(library, mysql_free_result);
SPATE_LOADED(library, mysql_get_server_info);
SPATE_LOADED(library, mysql_get_socket);
SPATE_LOADED(library, mysql_get_ssl_cipher);
SPATE_LOADED(library, mysql_init);
SPATE_LOADED(library, mysql_more_results);
SPATE_LOADED(library, mysql_num_fields);
SPATE_LOADED(library, mysql_options);
SPATE_LOADED(library, mysql_real_connect);
SPATE_LOADED(library, mysql_real_query_cont);
SPATE_LOADED(library, mysql_real_query_start);
SPATE_LOADED(library, mysql_thread_id);
SPATE_LOADED(library, mysql_use_result);

using Encryption = MysqlSettings::Encryption;
using Handle = Owned<MYSQL>;

// One login, on a worker thread because even libmariadb's non-blocking login blocks in DNS and the TLS handshake.
class Login {
 public:
  Login(MysqlSettings settings, NetworkSettings network)
      : settings_(std::move(settings)), network_(std::move(network)), handle_(mysql_init(nullptr), mysql_close) {}
  ~Login() { track_socket(-1); }

  Result<Handle> run() {
    const bool verifies = settings_.encryption == Encryption::verified;
    const MemoryFile roots(verifies ? own_or_default_roots(settings_.tls, network_) : "");
    const MemoryFile certificate(settings_.tls.certificate);
    const MemoryFile key(settings_.tls.key.reveal());
    confine();
    if (settings_.encryption != Encryption::none) encrypt(roots, certificate, key);
    current_ = this;
    const std::unique_ptr<Login, void (*)(Login*)> leave(this, [](Login*) { current_ = nullptr; });
    MYSQL* mysql = handle_.get();
    const char* database = settings_.database.empty() ? nullptr : settings_.database.c_str();
    if (mysql_real_connect(mysql, settings_.address.host.c_str(), settings_.user.c_str(),
                           settings_.password.reveal().c_str(), database, settings_.address.port, nullptr,
                           0) == nullptr) {
      return fail(login_error());
    }
    track_socket(-1);
    if (settings_.encryption >= Encryption::unverified && mysql_get_ssl_cipher(mysql) == nullptr) {
      return fail("TLS is required, but the server does not offer it");
    }
    // Set only after the login, whose reads would have no timeout in non-blocking mode.
    const size_t stack_size = 256 << 10;
    set(MYSQL_OPT_NONBLOCK, &stack_size);
    return std::move(handle_);
  }

  // Called from the event loop to make `run` fail at once.
  void cancel() {
    const std::lock_guard lock(mutex_);
    cancelled_ = true;
    if (socket_ >= 0) shutdown(socket_, SHUT_RDWR);
  }

 private:
  void set(mysql_option option, const void* value) { mysql_options(handle_.get(), option, value); }

  // For a failed connection, the library's messages give only an error number, and often a stale one.
  Error login_error() {
    const unsigned code = mysql_errno(handle_.get());
    const std::string_view message = mysql_error(handle_.get());
    if (code == CR_SERVER_LOST || code == CR_SERVER_GONE_ERROR || code == CR_SSL_CONNECTION_ERROR) {
      // After a TLS alert the server closes too, but the alert says more.
      const bool says_more =
          code == CR_SSL_CONNECTION_ERROR && !message.contains("unexpected eof") && !message.contains("reset by peer");
      if (says_more) return in_one_line(message);
      if (has_server_closed()) return {"the server closed the connection"};
      return {"the reply is not MySQL's; is this its port?", ErrorKind::malformed_reply};
    }
    if ((code == CR_CONNECTION_ERROR || code == CR_CONN_HOST_ERROR) && message.ends_with(')')) {
      const size_t digits = message.rfind('(') + 1;
      if (const auto number = parse_integer(message.substr(digits, message.size() - 1 - digits))) {
        return {to_lower(std::strerror(static_cast<int>(*number))),
                number == ETIMEDOUT ? ErrorKind::timed_out : ErrorKind::other};
      }
    }
    return in_one_line(message);
  }

  bool has_server_closed() {
    const std::lock_guard lock(mutex_);
    char unread = 0;
    const ssize_t count = recv(socket_, &unread, 1, MSG_PEEK | MSG_DONTWAIT);
    return count == 0 || (count < 0 && errno != EAGAIN);
  }

  // Keeps the library away from local files, sockets and credentials. It reads no option file, since none is named.
  void confine() {
    const unsigned tcp = MYSQL_PROTOCOL_TCP;
    const unsigned off = 0;
    const unsigned seconds = kConnectDeadline / 1s + 1;
    const size_t largest_packet = 2 * kLargestReply;
    set(MYSQL_OPT_PROTOCOL, &tcp);  // Otherwise "localhost" would mean a Unix socket.
    set(MYSQL_OPT_LOCAL_INFILE, &off);
    set(MYSQL_OPT_CONNECT_TIMEOUT, &seconds);
    set(MYSQL_OPT_MAX_ALLOWED_PACKET, &largest_packet);
    set(MYSQL_SET_CHARSET_NAME, settings_.charset.c_str());
    set(MARIADB_OPT_IO_WAIT, reinterpret_cast<const void*>(&wait_for_socket));
    // The server picks the plugin. Those not listed could use spate's Kerberos identity, or prompt on its terminal.
    std::string plugins = "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519";
    if (settings_.allows_cleartext) plugins += ",mysql_clear_password";
    set(MARIADB_OPT_RESTRICTED_AUTH, plugins.c_str());
  }

  void encrypt(const MemoryFile& roots, const MemoryFile& certificate, const MemoryFile& key) {
    static constexpr std::array kVersions{"TLSv1.0,TLSv1.1,TLSv1.2,TLSv1.3", "TLSv1.1,TLSv1.2,TLSv1.3",
                                          "TLSv1.2,TLSv1.3", "TLSv1.3"};
    const my_bool on = 1;
    const my_bool verifies = settings_.encryption == Encryption::verified ? 1 : 0;
    set(MYSQL_OPT_SSL_ENFORCE, &on);
    set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies);
    set(MARIADB_OPT_TLS_VERSION, kVersions.at(static_cast<size_t>(network_.min_tls_version)));
    if (verifies != 0) set(MYSQL_OPT_SSL_CA, roots.path().c_str());
    if (settings_.tls.certificate.empty()) return;
    set(MYSQL_OPT_SSL_CERT, certificate.path().c_str());
    set(MYSQL_OPT_SSL_KEY, key.path().c_str());
    set(MARIADB_OPT_TLS_PASSPHRASE, "none");  // Otherwise OpenSSL would prompt on the terminal.
  }

  // Keeps a duplicate of the socket for `cancel`, or closes the duplicate if `fd` is -1. Returns false once cancelled.
  bool track_socket(int fd) {
    const std::lock_guard lock(mutex_);
    if (socket_ >= 0) close(socket_);
    socket_ = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return !cancelled_;
  }

  static int wait_for_socket(my_socket fd, my_bool to_read, int /*timeout*/) {
    if (current_ == nullptr || !current_->track_socket(fd)) return -1;
    pollfd wanted{.fd = fd, .events = static_cast<short>(to_read != 0 ? POLLIN : POLLOUT)};
    int ready = 0;
    while ((ready = poll(&wanted, 1, kConnectDeadline / 1ms + 1000)) < 0 && errno == EINTR) {
    }
    if (to_read != 0 || (wanted.revents & POLLERR) == 0) return ready;
    // The library reports `errno`, which would still be the EINPROGRESS of its `connect`.
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
    errno = error;
    return -1;
  }

  // The login that this thread is running. The library passes no user data to `wait_for_socket`.
  static inline thread_local Login* current_ = nullptr;

  MysqlSettings settings_;
  NetworkSettings network_;
  Handle handle_;
  std::mutex mutex_;
  int socket_ = -1;
  bool cancelled_ = false;
};

class Mysql final : public Connection {
 public:
  Mysql(EventLoop& loop, Handle handle)
      : handle_(std::move(handle)), mysql_(handle_.get()), socket_(loop, mysql_get_socket(mysql_)) {}

  // A suspended library call must run to its end before anything is freed. Shutting the socket makes it fail at once.
  ~Mysql() override {
    if (state_ != State::ready) socket_.shut();
    while (waits_for_ != 0) waits_for_ = resume_(waits_for_);
    if (rows_ != nullptr) mysql_free_result(rows_);
  }

  Task<Result<double>> run(std::string query, Threads& /*threads*/) override {
    CO_TRY_VOID(co_await send(std::move(query)));
    if (rows_ == nullptr) {
      state_ = State::not_reusable;
      co_return fail("the query is not one that returns rows");
    }
    CO_TRY(const FirstRow row, co_await read_rows());
    co_return number_in(row);
  }

  // Builds the SQL condition that finds this session in the process list. Behind a proxy or a load balancer, the id
  // alone could match someone else's session, so the condition also checks the client's address and port.
  Task<> learn_cancel_key(Threads& threads) {
    const std::string by_id = fmt::format("id = {}", mysql_thread_id(mysql_));
    const auto origin = co_await run(
        "SELECT CRC32(host) FROM information_schema.processlist WHERE id = CONNECTION_ID() AND " + by_id, threads);
    if (origin) cancel_key_ = fmt::format("{} AND CRC32(host) = {:.0f}", by_id, *origin);
  }

  std::string cancel_key() const override { return cancel_key_; }

  Task<Result<>> cancel_query(std::string key, Threads& threads) override {
    CO_TRY(const double id,
           co_await run("SELECT COALESCE(MAX(id), 0) FROM information_schema.processlist WHERE " + key, threads));
    if (id > 0) co_return co_await execute(fmt::format("KILL {:.0f}", id));
    co_return {};
  }

  // Runs a statement that returns no rows.
  Task<Result<>> execute(std::string statement) {
    CO_TRY_VOID(co_await send(std::move(statement)));
    if (rows_ != nullptr) co_return fail("the server answers a setting with rows");
    state_ = State::ready;
    co_return {};
  }

  bool is_mariadb() const { return std::string_view(mysql_get_server_info(mysql_)).contains("MariaDB"); }

 private:
  Task<Result<>> send(std::string query) {
    state_ = State::busy;
    socket_.begin_reply();
    query_ = std::move(query);
    resume_ = [this](int events) { return mysql_real_query_cont(&failed_, mysql_, events); };
    CO_TRY_VOID(co_await finish(mysql_real_query_start(&failed_, mysql_, query_.data(), query_.size())));
    if (failed_ != 0) co_return failure();
    rows_ = mysql_use_result(mysql_);
    co_return {};
  }

  Task<Result<FirstRow>> read_rows() {
    FirstRow first{.columns = mysql_num_fields(rows_)};
    resume_ = [this](int events) { return mysql_fetch_row_cont(&row_, rows_, events); };
    for (;; co_await yield()) {
      CO_TRY_VOID(co_await finish(mysql_fetch_row_start(&row_, rows_)));
      if (row_ == nullptr) break;
      if (!std::exchange(first.exists, true) && row_[0] != nullptr) {
        first.value.emplace(row_[0], mysql_fetch_lengths(rows_)[0]);
      }
    }
    mysql_free_result(std::exchange(rows_, nullptr));
    if (mysql_errno(mysql_) != 0) co_return failure();
    state_ = mysql_more_results(mysql_) != 0 ? State::not_reusable : State::ready;
    co_return first;
  }

  // Resumes a non-blocking call until it ends. `waits_for` is what its `…_start` function returned.
  Task<Result<>> finish(int waits_for) {
    for (waits_for_ = waits_for; waits_for_ != 0; waits_for_ = resume_(waits_for_)) {
      CO_TRY_VOID(socket_.check_reply_size());
      waits_for_ &= MYSQL_WAIT_READ | MYSQL_WAIT_WRITE;
      co_await socket_.ready((waits_for_ & MYSQL_WAIT_WRITE) != 0);
    }
    co_return socket_.check_reply_size();
  }

  std::unexpected<Error> failure() {
    // The error codes with which a server closes a connection: shutdown, killed, and idle for too long.
    static constexpr std::array kDisconnectCodes{1053U, 1927U, 4031U};
    const unsigned code = mysql_errno(mysql_);
    const bool is_client_error = (code >= CR_MIN_ERROR && code <= CR_MAX_ERROR) || mysql_get_socket(mysql_) < 0;
    state_ = is_client_error || std::ranges::count(kDisconnectCodes, code) > 0 ? State::lost : State::ready;
    return fail(in_one_line(mysql_error(mysql_)));
  }

  Handle handle_;
  MYSQL* mysql_;
  LibrarySocket socket_;
  std::string cancel_key_;

  // The state of the suspended library call, and the variables that it reads and writes.
  int waits_for_ = 0;
  std::function<int(int)> resume_;
  std::string query_;
  int failed_ = 0;
  MYSQL_RES* rows_ = nullptr;
  MYSQL_ROW row_ = nullptr;
};

Task<Opened> connect(Network& network, Threads& threads, MysqlSettings settings) {
  // Resolving on the event loop first gives a clearer error, and keeps a hung DNS server from tying up a thread.
  CO_TRY_VOID(co_await network.resolver().resolve(settings.address.host));
  const auto login = std::make_shared<Login>(settings, network.settings());
  const std::unique_ptr<Login, void (*)(Login*)> cancel_on_exit(login.get(), [](Login* it) { it->cancel(); });
  CO_TRY(Handle handle, co_await threads.run<Result<Handle>>([login] { return login->run(); }));
  auto connection = std::make_unique<Mysql>(network.loop(), std::move(handle));

  // This time limit ends a query even if spate has exited or cannot cancel it. A server may lack the setting.
  const Duration limit = query_deadline(network.settings()) + 2s;
  const auto limited =
      co_await connection->execute(connection->is_mariadb() ? fmt::format("SET max_statement_time = {}", limit / 1s)
                                                            : fmt::format("SET max_execution_time = {}", limit / 1ms));
  if (!limited && connection->state() != Connection::State::ready) co_return fail(limited.error());
  co_await connection->learn_cancel_key(threads);
  if (connection->state() != Connection::State::ready) co_return fail("the connection failed just after the login");
  for (const auto& [name, value] : settings.variables) {
    CO_TRY_VOID(co_await connection->execute(fmt::format("SET {} = {}", name, value)));
  }
  co_return connection;
}

}  // namespace

Result<Dial> mysql_dial(Network& network, MysqlSettings settings) {
  TRY_VOID(library.load());
  return [&network, settings = std::move(settings)](Threads& threads) { return connect(network, threads, settings); };
}

}  // namespace spate::db
