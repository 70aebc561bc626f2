// The PostgreSQL driver. It uses libpq's non-blocking API on the event loop, and keeps libpq from using spate's own
// files, environment variables and Kerberos identity.

#include "sources/db/postgres.h"

#include <postgresql/libpq-fe.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/encoding.h"
#include "base/text.h"
#include "net/socket/network.h"
#include "sources/db/sql.h"
#include "sources/db/threads.h"
#include "sources/http/token.h"
#include "sources/libraries/loaded_library.h"
#include "sources/libraries/pem_files.h"

namespace spate::db {
namespace {

LoadedLibrary library("libpq.so.5", "libpq5");
SPATE_LOADED(library, PQclear);
SPATE_LOADED(library, PQconnectPoll);
SPATE_LOADED(library, PQconnectStartParams);
SPATE_LOADED(library, PQconninfoFree);
SPATE_LOADED(library, PQconninfoParse);
SPATE_LOADED(library, PQconsumeInput);
SPATE_LOADED(library, PQerrorMessage);
SPATE_LOADED(library, PQfinish);
SPATE_LOADED(library, PQflush);
SPATE_LOADED(library, PQgetisnull);
SPATE_LOADED(library, PQgetResult);
SPATE_LOADED(library, PQgetvalue);
SPATE_LOADED(library, PQisBusy);
SPATE_LOADED(library, PQnfields);
SPATE_LOADED(library, PQntuples);
SPATE_LOADED(library, PQresultErrorField);
SPATE_LOADED(library, PQresultStatus);
SPATE_LOADED(library, PQsendQuery);
SPATE_LOADED(library, PQsendQueryParams);
SPATE_LOADED(library, PQsetnonblocking);
SPATE_LOADED(library, PQsetNoticeProcessor);
SPATE_LOADED(library, PQsocket);
SPATE_LOADED(library, PQstatus);

// A path that cannot exist. For each file that is left unset, libpq would look in spate's home directory.
constexpr const char* kNoFile = "/dev/null/none";
// libpq 15 cannot be told to refuse Kerberos, but it can be told to ask for a ticket that does not exist.
constexpr const char* kNoKerberosService = "spate-refuses-kerberos";
// An address that drops packets must leave time to try the others.
constexpr Duration kTimeForEachAddress = 3s;
// libpq stores every notification that a server sends until the connection closes, so close it after this many bytes.
constexpr uint64_t kMostBytesPerConnection = 4 << 20;

using Keywords = std::map<std::string, std::string>;
using Reply = Owned<PGresult>;

// Returns a connection string that resets to its default each keyword that libpq would take from spate's environment.
// It must be a string, because libpq treats an empty value in the keyword arrays as unset.
std::string overrides_of_environment() {
  const Owned<PQconninfoOption> all(PQconninfoParse("", nullptr), PQconninfoFree);
  std::string overrides = "dbname=''";
  for (const auto* option = all.get(); option != nullptr && option->keyword != nullptr; ++option) {
    if (option->envvar == nullptr || std::getenv(option->envvar) == nullptr) continue;
    overrides += fmt::format(" {}='{}'", option->keyword, option->compiled != nullptr ? option->compiled : "");
  }
  return overrides;
}

// Returns a random SQL comment that starts each query of one connection, so that another connection can find the query
// and cancel it. Behind a proxy or a load balancer, a process id could match someone else's session.
std::string unique_tag() { return fmt::format("/* spate {} */ ", random_name()); }

struct PemFiles {
  MemoryFile roots, certificate, key;
};

// All that a login needs besides its address.
struct LoginPlan {
  Keywords keywords;
  std::shared_ptr<const PemFiles> files;
  std::map<std::string, std::string> variables;
};

// Owns libpq's connection. It is shared with the worker thread that runs a step of the login.
struct Handle {
  ~Handle() { PQfinish(connection); }

  PGconn* connection = nullptr;
  std::shared_ptr<const PemFiles> files;
};

// libpq's words depend on the call that noticed it.
bool is_hang_up(std::string_view line) {
  return line.starts_with("server closed the connection") || line.ends_with("EOF detected") ||
         line.ends_with(std::strerror(ECONNRESET)) || line.ends_with(std::strerror(EPIPE));
}

Error error_of(const PGconn* connection) {
  std::string_view message = PQerrorMessage(connection);
  // Drop the prefix "connection to server at … failed: ", as the trigger's description already names the server.
  if (const size_t preamble = message.find(" failed: "); message.starts_with("connection to server")) {
    if (preamble != std::string_view::npos) message.remove_prefix(preamble + std::size(" failed:"));
  }
  for (const int number : {ECONNREFUSED, EHOSTUNREACH, ENETUNREACH, ETIMEDOUT}) {
    if (const std::string_view cause = std::strerror(number); message.starts_with(cause))
      return {to_lower(cause), number == ETIMEDOUT ? ErrorKind::timed_out : ErrorKind::other};
  }
  if (is_hang_up(message.substr(0, message.find('\n')))) return {"the server closed the connection"};
  if (message.starts_with("FATAL:")) message.remove_prefix(std::size("FATAL:") - 1);
  if (message.contains("GSSAPI")) return {"the server asks for Kerberos, which is not supported"};
  return in_one_line(message);
}

class Postgres final : public Connection {
 public:
  Postgres(EventLoop& loop, std::shared_ptr<Handle> handle, std::string opening)
      : handle_(std::move(handle)),
        connection_(handle_->connection),
        socket_(loop, PQsocket(connection_)),
        opening_(std::move(opening)) {}

  Task<Result<double>> run(std::string query, Threads& /*threads*/) override {
    if (opening_.empty()) co_return co_await query_number(std::move(query));
    CO_TRY_VOID(co_await execute(opening_));
    const auto number = co_await query_number(std::move(query));
    // If the query failed, COMMIT rolls the transaction back.
    if (state_ == State::ready) CO_TRY_VOID(co_await execute("COMMIT"));
    co_return number;
  }

  std::string cancel_key() const override { return tag_; }

  Task<Result<>> cancel_query(std::string key, Threads& /*threads*/) override {
    constexpr auto kCancel =
        "SELECT count(pg_cancel_backend(pid)) FROM pg_stat_activity WHERE state = 'active' AND query LIKE '{}%'";
    CO_TRY_VOID(co_await query_number(fmt::format(kCancel, key)));
    co_return {};
  }

 private:
  // Runs spate's own statements. After a failure the connection is not reused, as it may be inside a transaction.
  Task<Result<>> execute(std::string statements) {
    CO_TRY_VOID(co_await finish_sending(PQsendQuery(connection_, statements.c_str())));
    for (;;) {
      CO_TRY(const Reply reply, co_await next_reply());
      if (!reply) break;
      const auto status = PQresultStatus(reply.get());
      if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) continue;
      const char* server_error = PQresultErrorField(reply.get(), PG_DIAG_MESSAGE_PRIMARY);
      if (server_error == nullptr) co_return mark_lost();
      state_ = State::lost;
      co_return fail(in_one_line(server_error));
    }
    state_ = socket_.bytes_received() > kMostBytesPerConnection ? State::not_reusable : State::ready;
    co_return {};
  }

  // Flushes a request to the server. `accepted` is what its `PQsend…` function returned.
  Task<Result<>> finish_sending(int accepted) {
    state_ = State::busy;
    socket_.begin_reply();
    if (accepted == 0) co_return mark_lost();
    for (int unsent = 0; (unsent = PQflush(connection_)) != 0; co_await socket_.ready(/*to_write=*/true)) {
      if (unsent < 0) co_return mark_lost();
    }
    co_return {};
  }

  Task<Result<double>> query_number(std::string query) {
    query.insert(0, tag_);
    CO_TRY_VOID(co_await finish_sending(
        PQsendQueryParams(connection_, query.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0)));
    CO_TRY(const Reply reply, co_await next_reply());
    const auto status = PQresultStatus(reply.get());
    const char* server_error = PQresultErrorField(reply.get(), PG_DIAG_MESSAGE_PRIMARY);
    if (status == PGRES_FATAL_ERROR && server_error == nullptr) co_return mark_lost();
    if (status != PGRES_TUPLES_OK && status != PGRES_FATAL_ERROR) {
      state_ = State::not_reusable;
      co_return fail("the query is not one that returns rows");
    }
    if (const auto end = co_await next_reply(); end) {
      state_ = *end || socket_.bytes_received() > kMostBytesPerConnection ? State::not_reusable : State::ready;
    }
    if (server_error != nullptr) co_return fail(in_one_line(server_error));
    co_return number_in(first_row(reply.get()));
  }

  // Returns null after the last reply.
  Task<Result<Reply>> next_reply() {
    while (PQisBusy(connection_) != 0) {
      co_await socket_.ready(/*to_write=*/false);
      if (PQconsumeInput(connection_) == 0) co_return mark_lost();
      CO_TRY_VOID(socket_.check_reply_size());
    }
    co_return Reply(PQgetResult(connection_), PQclear);
  }

  static FirstRow first_row(const PGresult* reply) {
    FirstRow row{.columns = static_cast<size_t>(PQnfields(reply)), .exists = PQntuples(reply) > 0};
    if (row.columns > 0 && row.exists && PQgetisnull(reply, 0, 0) == 0) row.value = PQgetvalue(reply, 0, 0);
    return row;
  }

  std::unexpected<Error> mark_lost() {
    state_ = State::lost;
    return fail(error_of(connection_));
  }

  std::shared_ptr<Handle> handle_;
  PGconn* connection_;
  LibrarySocket socket_;
  std::string opening_;  // If not empty, these statements begin a transaction around each query.
  std::string tag_ = unique_tag();
};

PGconn* start_connecting(const Keywords& keywords) {
  const std::string overrides = overrides_of_environment();
  // Only the first `dbname` is read as a connection string.
  std::vector<const char*> names{"dbname"}, values{overrides.c_str()};
  for (const auto& [name, value] : keywords) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
  return PQconnectStartParams(names.data(), values.data(), /*expand_dbname=*/1);
}

// The event loop waits on the socket. Each step of the login runs on a thread, because the server chooses SCRAM's
// iteration count and so can make a step take arbitrarily long.
Task<Opened> try_login(EventLoop& loop, Threads& threads, LoginPlan plan, VariablePlan variables) {
  plan.keywords["options"] += variables.options;
  const auto handle = std::make_shared<Handle>(start_connecting(plan.keywords), std::move(plan.files));
  PGconn* connection = handle->connection;
  if (PQstatus(connection) == CONNECTION_BAD) co_return fail(error_of(connection));
  PQsetNoticeProcessor(connection, [](void*, const char*) {}, nullptr);
  for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK;) {
    if (step == PGRES_POLLING_FAILED) co_return fail(error_of(connection));
    {
      // A step may replace the socket.
      LibrarySocket socket(loop, PQsocket(connection));
      co_await socket.ready(step == PGRES_POLLING_WRITING);
      CO_TRY_VOID(socket.check_reply_size());
    }
    step = co_await threads.run<PostgresPollingStatusType>([handle] { return PQconnectPoll(handle->connection); });
  }
  handle->files = nullptr;
  PQsetnonblocking(connection, 1);
  co_return std::make_unique<Postgres>(loop, handle, std::move(variables.opening));
}

// Logs in, and tries once more without `options` if a pooler refuses them.
Task<Opened> log_in(EventLoop& loop, Threads& threads, LoginPlan plan) {
  const VariablePlan usual = plan_variables(plan.variables, /*server_takes_options=*/true);
  auto opened = co_await try_login(loop, threads, plan, usual);
  if (opened || usual.options.empty() || !refuses_options(opened.error().message)) co_return opened;
  co_return co_await try_login(loop, threads, plan, plan_variables(plan.variables, /*server_takes_options=*/false));
}

bool verifies(const PostgresSettings& settings) {
  return settings.sslmode.starts_with("verify") || !settings.tls.ca.empty();
}

Keywords keywords_for(const PostgresSettings& settings, const PemFiles& files, const NetworkSettings& network) {
  static constexpr std::array kTlsVersions{"TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"};
  const bool has_certificate = !settings.tls.certificate.empty();
  Keywords keywords = settings.keywords;
  keywords.insert({{"user", settings.user},
                   {"password", settings.password.reveal()},
                   {"dbname", settings.database.empty() ? settings.user : settings.database},
                   {"application_name", "spate"},
                   {"client_encoding", "UTF8"},
                   {"keepalives_idle", "30"},
                   {"sslmode", settings.sslmode},
                   {"ssl_min_protocol_version", kTlsVersions.at(static_cast<size_t>(network.min_tls_version))},
                   {"sslrootcert", verifies(settings) ? files.roots.path() : kNoFile},
                   {"sslcert", has_certificate ? files.certificate.path() : kNoFile},
                   {"sslkey", has_certificate ? files.key.path() : kNoFile},
                   {"sslpassword", "none"},  // Otherwise OpenSSL would prompt on the terminal.
                   {"sslcrl", kNoFile},
                   {"passfile", kNoFile},
                   {"gssencmode", "disable"},
                   {"krbsrvname", kNoKerberosService}});
  return keywords;
}

// Gives libpq one IP address at a time. Given names, it would block the event loop in DNS, and wait for ever on the
// first address.
Task<Opened> try_hosts(Network& network, Threads& threads, const std::vector<Address>& hosts, LoginPlan plan) {
  Opened opened;
  for (const auto& address : hosts) {
    const auto ips = co_await network.resolver().resolve(address.host);
    if (!ips) {
      opened = fail(ips.error());
      continue;
    }
    for (const auto& ip : *ips) {
      plan.keywords["host"] = address.host;
      plan.keywords["hostaddr"] = ip;
      plan.keywords["port"] = std::to_string(address.port);
      auto attempt = log_in(network.loop(), threads, plan);
      if (&address != &hosts.back() || &ip != &ips->back())
        attempt = with_timeout(kTimeForEachAddress, std::move(attempt));
      opened = co_await std::move(attempt);
      if (opened) co_return opened;
    }
  }
  co_return opened;
}

Task<Opened> connect(Network& network, Threads& threads, PostgresSettings settings) {
  if (settings.token) {
    CO_TRY(const AccessToken token, co_await settings.token->get());
    settings.password = token.value;
  }
  const std::shared_ptr<const PemFiles> files(
      new PemFiles{MemoryFile(verifies(settings) ? own_or_default_roots(settings.tls, network.settings()) : ""),
                   MemoryFile(settings.tls.certificate), MemoryFile(settings.tls.key.reveal())});
  LoginPlan plan{keywords_for(settings, *files, network.settings()), files, settings.variables};
  if (auto& wanted = plan.keywords["target_session_attrs"]; wanted == "prefer-standby") {
    wanted = "standby";
    if (auto standby = co_await try_hosts(network, threads, settings.hosts, plan)) co_return standby;
    wanted = "any";
  }
  auto opened = co_await try_hosts(network, threads, settings.hosts, plan);
  if (opened) co_return opened;
  // Keep the error stable and secret-free: in-memory files' paths vary, and a server may quote the token.
  std::string cause = replace_all(opened.error().message, files->roots.path(), "ca");
  cause = replace_all(replace_all(cause, files->certificate.path(), "cert"), files->key.path(), "key");
  if (settings.token && cause.contains(settings.password.reveal().substr(0, 24))) cause = "the token is refused";
  co_return fail(Error(std::move(cause), opened.error().kind));
}

}  // namespace

Result<Dial> postgres_dial(Network& network, PostgresSettings settings) {
  for (const char* variable : {"PGSERVICE", "PGTZ", "PGDATESTYLE", "PGGEQO"}) {
    if (std::getenv(variable) == nullptr) continue;
    return fail("{} is set in spate's own environment, and libpq cannot be kept from using it: unset it", variable);
  }
  TRY_VOID(library.load());
  return [&network, settings = std::move(settings)](Threads& threads) { return connect(network, threads, settings); };
}

}  // namespace spate::db
