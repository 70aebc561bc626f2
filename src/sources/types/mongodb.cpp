// The `mongodb` trigger type, which scales on the number of documents that match a query.

#include "base/text.h"
#include "net/socket/network.h"
#include "sources/auth/tls_params.h"
#include "sources/db/mongo.h"
#include "sources/db/query_source.h"
#include "sources/queues/wait_target.h"

namespace spate::sources {
namespace {

class Mongodb final : public db::QuerySource {
 public:
  void declare(Params& params) override {
    params
        .add(database_, "dbName",
             "Database to query. Without `connectionString`, the user also authenticates against it.")
        .from({kAuth, kMetadata})
        .required()
        .tenant_may_set();
    params.add(collection_, "collection", "Collection whose documents are counted.").required().tenant_may_set();
    params.add(filter_, "query", "Filter that selects the documents to count, in Extended JSON.")
        .required()
        .tenant_may_set();
    params.add(target_, "queryValue", "Documents per replica. Not needed under a formula.")
        .required(!params.in_formula())
        .above(0);
    params.add(activation_, "activationQueryValue", "Active above this many documents.").or_default("0");
    params
        .add(uri_, "connectionString",
             "A `mongodb://` or `mongodb+srv://` URL. It replaces `scheme`, `host`, `port`, `username` and `password`.")
        .from({kAuth, kMetadata, kEnv});
    params.add(scheme_, "scheme", "`mongodb+srv` finds the servers in DNS, and uses TLS.")
        .from({kAuth, kMetadata})
        .one_of({"mongodb", "mongodb+srv"})
        .or_default("mongodb");
    params.add(host_, "host", "Server's name or IP address.").from({kAuth, kMetadata});
    params.add(port_, "port", "Server's port.").from({kAuth, kMetadata});
    params.add(settings_.user, "username", "User.").from({kAuth, kMetadata}).tenant_may_set();
    params.add(settings_.password, "password", "Password.").from({kAuth, kMetadata, kEnv}).tenant_may_set();
    tls_.declare_switch(params, "Whether to use TLS, if the connection string does not ask for it.");
    tls_.declare_certificates(params);
  }

  void check(Params& params) override {
    db::refuse_nul(params, {{"dbName", database_},
                            {"collection", collection_},
                            {"username", settings_.user},
                            {"password", settings_.password.reveal()}});
    if (const auto filter = Json::parse(filter_); !filter || !filter->is_object()) {
      params.error("query", filter ? "is not a JSON object" : filter.error().message,
                   R"(write it with double quotes, as in {"state": "waiting"})");
    }
    if (params.given("connectionString")) {
      check_uri(params);
    } else {
      check_fields(params);
    }
    TlsParams::check(params);
    tls_.unsafe_ssl = settings_.tls.insecure;
    settings_.tls = tls_.settings();
    settings_.uses_tls = settings_.uses_tls || tls_.is_switched_on();
    if (settings_.mechanism == db::kMongoX509 && params.missing("cert")) {
      params.error("cert", "is required for MONGODB-X509", "pass cert and key from a TriggerAuthentication");
    }
  }

  Result<> start(const SourceContext& context) override {
    TRY(db::Dial dial, db::mongo_dial(context.services.get<Network>(), settings_));
    attach(context, settings_.hosts, settings_.fingerprint(), std::move(dial),
           db::mongo_count(database_, collection_, filter_));
    return {};
  }

  std::string describe() const override {
    return db::describe_database(settings_.hosts, database_) + " collection " + quote(collection_);
  }

 private:
  std::string metric() const override { return "mongodb-" + collection_; }
  Secret password() const override { return settings_.password; }

  void check_uri(Params& params) {
    auto parsed = db::parse_mongo_uri(uri_.reveal());
    if (!parsed) {
      return params.error("connectionString", parsed.error().message,
                          "write it as in mongodb://user:password@host:27017/?authSource=admin");
    }
    settings_ = std::move(*parsed);
    if (settings_.lacks_password()) {
      params.error("connectionString", "has a login without a password",
                   "write it as in mongodb://user:password@host:27017");
    }
  }

  void check_fields(Params& params) {
    settings_.uses_srv = settings_.uses_tls = scheme_ == "mongodb+srv";
    settings_.database = database_;
    db::require_unless(params, "connectionString", {"host", "username", "password"});
    if (!settings_.uses_srv) db::require_unless(params, "connectionString", {"port"});
    if (const auto address = db::check_host_and_port(params, host_, settings_.uses_srv ? "" : port_, 0)) {
      settings_.hosts = {*address};
    }
  }

  std::string database_;
  std::string collection_;
  std::string filter_;
  Secret uri_;
  std::string scheme_;
  std::string host_;
  std::string port_;
  TlsParams tls_;
  db::MongoSettings settings_;
};

}  // namespace

void mongodb(SourceCatalog& catalog) {
  catalog.push_back(
      {.name = "mongodb",
       .summary = "Counts the documents that match a query. As in KEDA, a collection that does not exist has none. No "
                  "answer within 15 s is a failed reading. [Databases](databases.md) covers connections, slow queries "
                  "and connection strings.\n\n"
                  "Unlike in KEDA, `{}` counts all documents, a connection string cannot name a file or a socket, and "
                  "`MONGODB-AWS`, `MONGODB-OIDC` and `GSSAPI` are refused.",
       .interval = 15s,
       .tested_on = "a real MongoDB server, as a replica set of one; `mongodb+srv` is not tested against DNS",
       .make = [] { return std::make_unique<Mongodb>(); },
       .traits = kCountsWaitingItems});
}

}  // namespace spate::sources
