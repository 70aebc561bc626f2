// The `postgresql` trigger type, which scales on the number that a SQL query returns.

#include "base/text.h"
#include "net/socket/network.h"
#include "sources/auth/tls_params.h"
#include "sources/azure/workload_identity.h"
#include "sources/db/postgres.h"
#include "sources/db/query_source.h"
#include "sources/queues/wait_target.h"

namespace spate::sources {
namespace {

constexpr const char* kAzureScope = "https://ossrdbms-aad.database.windows.net/.default";

bool is_azure_postgres(std::string_view host) {
  return host.ends_with(".postgres.database.azure.com") || host.ends_with(".postgres.cosmos.azure.com") ||
         host.ends_with(".postgres.database.usgovcloudapi.net") ||
         host.ends_with(".postgres.database.chinacloudapi.cn");
}

bool verifies_the_server(std::string_view sslmode) { return equal_ignoring_case(sslmode, "verify-full"); }

class Postgresql final : public db::QuerySource {
 public:
  void declare(Params& params) override {
    params.add(text_, "query", "One statement whose first row is one number.").required().tenant_may_set();
    params
        .add(target_, "targetQueryValue",
             "Target value of the query's result, per replica. Not needed under a formula.")
        .required(!params.in_formula())
        .above(0);
    params.add(activation_, "activationTargetQueryValue", "Active while the query's result is above this number.")
        .or_default("0");
    params
        .add(connection_, "connection",
             "A URL, such as `postgresql://…` or SQLAlchemy's `postgresql+psycopg2://…`, or `keyword=value` pairs. It "
             "replaces `host`, `port`, `userName`, `password`, `dbName` and `sslmode`.")
        .from({kAuth, kEnv});
    params.add(host_, "host", "Server's name or IP address, or a comma-separated list of them.")
        .from({kAuth, kMetadata})
        .not_a_credential();
    params.add(port_, "port", "Server's port.").from({kAuth, kMetadata}).not_a_credential();
    params.add(settings_.user, "userName", "User.").from({kAuth, kMetadata}).tenant_may_set().not_a_credential();
    params.add(settings_.password, "password", "Password.").from({kAuth, kEnv}).tenant_may_set();
    params.add(settings_.database, "dbName", "Database.").from({kAuth, kMetadata}).tenant_may_set().not_a_credential();
    params.add(settings_.sslmode, "sslmode", "Whether to use TLS, and what to verify.")
        .from({kAuth, kMetadata})
        .one_of(db::postgres_ssl_modes())
        .tenant_may_set("`verify-full`", verifies_the_server);
    db::declare_certificates(params, settings_.tls);
  }

  void check(Params& params) override {
    identity_ = params.inputs().identity;
    db::refuse_nul(params, {{"query", text_},
                            {"userName", settings_.user},
                            {"password", settings_.password.reveal()},
                            {"dbName", settings_.database}});
    TlsParams::check_pair(params, "cert", "key");
    if (!identity_.provider.empty() && identity_.provider != azure::kWorkloadProvider) {
      params.error("password", fmt::format("pod identity {} is not supported", quote(identity_.provider)),
                   "set podIdentity.provider to azure-workload, or to none and pass a password");
    }
    if (params.given("connection")) return check_connection(params);
    db::require_unless(params, "connection", {"host", "port", "userName", "dbName", "sslmode"});
    for (const auto& host : split(host_, ',')) {
      if (const auto address = db::check_host_and_port(params, host, port_, db::kPostgresPort)) {
        settings_.hosts.push_back(*address);
      }
    }
    if (params.given("host") && split(host_, ',').empty()) params.error("host", "names no host", "give its name");
  }

  Result<> start(const SourceContext& context) override {
    db::PostgresSettings settings = settings_;
    if (!identity_.provider.empty()) TRY_VOID(use_azure_identity(context.services, settings));
    TRY(db::Dial dial, db::postgres_dial(context.services.get<Network>(), settings));
    attach(context, settings.hosts, settings.fingerprint(), std::move(dial), text_);
    return {};
  }

  std::string describe() const override {
    return db::describe_database(settings_.hosts, settings_.database) + " query " + quote(text_);
  }

 private:
  std::string metric() const override { return "postgresql"; }
  Secret password() const override { return settings_.password; }

  void check_connection(Params& params) {
    auto parsed = db::parse_postgres_connection(connection_.reveal());
    if (!parsed) {
      return params.error("connection", parsed.error().message,
                          "write it as in postgresql://user:password@host:5432/database?sslmode=require");
    }
    parsed->tls = settings_.tls;
    settings_ = std::move(*parsed);
  }

  Result<> use_azure_identity(ServiceLocator& services, db::PostgresSettings& settings) const {
    for (const auto& address : settings.hosts) {
      TRY_VOID(services.get<IdentityHosts>().admit(address, {is_azure_postgres}));
      if (!is_azure_postgres(to_lower(address.host))) continue;
      // Verify the host against the default CAs only. With a CA from the manifest, an impostor could obtain the token.
      settings.sslmode = "verify-full";
      settings.tls = {};
    }
    settings.token = services.get<azure::WorkloadIdentity>().token(identity_, kAzureScope);
    return {};
  }

  std::string text_;
  Secret connection_;
  std::string host_;
  std::string port_;
  db::PostgresSettings settings_;
  PodIdentity identity_;
};

}  // namespace

void postgresql(SourceCatalog& catalog) {
  catalog.push_back(
      {.name = "postgresql",
       .summary =
           "The number that a query returns. No row, NULL, several columns, or no answer within 15 s is a failed "
           "reading. [Databases](databases.md) covers connections, slow queries and connection strings.\n\n"
           "With pod identity `azure-workload`, spate sends an access token as the password. The token goes only to "
           "Azure's own PostgreSQL hosts, always with `verify-full`, and to hosts listed in "
           "`--allow-identity-host`.\n\n"
           "Unlike in KEDA, a connection string must name its host and user, and cannot name a file or a socket; `PG*` "
           "variables and Kerberos are not used.",
       .interval = 15s,
       .tested_on = "a real PostgreSQL server; Microsoft Entra is a stand-in",
       .make = [] { return std::make_unique<Postgresql>(); },
       .traits = kCountsWaitingItems});
}

}  // namespace spate::sources
