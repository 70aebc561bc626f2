// The `mysql` trigger type, which scales on the number that a SQL query returns from MySQL or MariaDB.

#include "sources/db/mysql.h"

#include "base/text.h"
#include "net/socket/network.h"
#include "sources/auth/tls_params.h"
#include "sources/db/query_source.h"
#include "sources/queues/wait_target.h"

namespace spate::sources {
namespace {

class MysqlQuery final : public db::QuerySource {
 public:
  void declare(Params& params) override {
    params.add(text_, "query", "One statement whose first row is one number.").required().tenant_may_set();
    params.add(target_, "queryValue", "Target value of the query's result, per replica. Not needed under a formula.")
        .required(!params.in_formula())
        .above(0);
    params.add(activation_, "activationQueryValue", "Active while the query's result is above this number.")
        .or_default("0");
    params
        .add(dsn_, "connectionString",
             "`user:password@tcp(host:port)/database?tls=true`, as for Go's driver, or a URL such as SQLAlchemy's "
             "`mysql+pymysql://…`. It replaces `host`, `port`, `username`, `password` and `dbName`.")
        .from({kAuth, kEnv});
    params.add(host_, "host", "Server's name or IP address.").from({kMetadata, kAuth});
    params.add(port_, "port", "Server's port; 3306 if unset.").from({kMetadata, kAuth});
    params.add(settings_.user, "username", "User.").from({kMetadata, kAuth, kEnv}).tenant_may_set();
    params.add(settings_.password, "password", "Password.").from({kAuth, kEnv}).tenant_may_set();
    params.add(settings_.database, "dbName", "Database.").from({kMetadata, kAuth}).tenant_may_set();
    db::declare_certificates(params, settings_.tls);
    params.obsolete("metricName", "the metric is named after the database");
  }

  void check(Params& params) override {
    db::refuse_nul(
        params,
        {{"username", settings_.user}, {"password", settings_.password.reveal()}, {"dbName", settings_.database}});
    TlsParams::check_pair(params, "cert", "key");
    if (params.given("connectionString")) {
      check_dsn(params);
    } else {
      db::require_unless(params, "connectionString", {"host", "username"});
      settings_.address = db::check_host_and_port(params, host_, port_, db::kMysqlPort).value_or(Address());
    }
    using enum db::MysqlSettings::Encryption;
    if (settings_.encryption == none && (params.given("ca") || params.given("cert"))) settings_.encryption = verified;
  }

  Result<> start(const SourceContext& context) override {
    TRY(db::Dial dial, db::mysql_dial(context.services.get<Network>(), settings_));
    attach(context, {settings_.address}, settings_.fingerprint(), std::move(dial), text_);
    return {};
  }

  std::string describe() const override {
    return db::describe_database({settings_.address}, settings_.database) + " query " + quote(text_);
  }

 private:
  std::string metric() const override { return "mysql-" + settings_.database; }
  Secret password() const override { return settings_.password; }

  void check_dsn(Params& params) {
    auto parsed = db::parse_mysql_dsn(dsn_.reveal());
    if (!parsed) {
      return params.error("connectionString", parsed.error().message,
                          "write it as in user:password@tcp(host:3306)/database");
    }
    parsed->tls = settings_.tls;
    settings_ = std::move(*parsed);
  }

  std::string text_;
  Secret dsn_;
  std::string host_;
  std::string port_;
  db::MysqlSettings settings_;
};

}  // namespace

void mysql(SourceCatalog& catalog) {
  catalog.push_back({.name = "mysql",
                     .summary = "The number that a query returns. No row, NULL, several columns, or no answer within "
                                "15 s is a failed reading. `ca` or `cert` turns TLS on. [Databases](databases.md) "
                                "covers connections, slow queries and connection strings.\n\n"
                                "Unlike in KEDA, a host and a user must be named, Unix sockets and `LOAD DATA LOCAL` "
                                "are refused, and the metric's name leaves out the connection string's options.",
                     .interval = 15s,
                     .tested_on = "real MySQL and MariaDB servers",
                     .make = [] { return std::make_unique<MysqlQuery>(); },
                     .traits = kCountsWaitingItems});
}

}  // namespace spate::sources
