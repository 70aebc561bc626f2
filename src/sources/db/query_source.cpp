// What the trigger types that poll with one query share: their base class, and the checks of common parameters.

#include "sources/db/query_source.h"

#include "base/text.h"
#include "net/socket/network.h"
#include "sources/db/connection_pool.h"
#include "sources/db/uri.h"
#include "sources/http/requests.h"

namespace spate::db {

void QuerySource::attach(const SourceContext& context, const std::vector<Address>& hosts, std::string identity,
                         Dial dial, const std::string& query, std::optional<Duration> deadline) {
  Server server{.identity = std::move(identity),
                .address = describe_database(hosts, ""),
                .dial = std::move(dial),
                .deadline = deadline.value_or(query_deadline(context.services.get<Network>().settings()))};
  query_ = context.services.get<ConnectionPools>().query(std::move(server), context.owner.meta.ns, query);
}

Task<Result<Reading>> QuerySource::read() {
  const auto answer = co_await query_->run();
  if (!answer) co_return fail(Error(redact(answer.error().message, password().reveal()), answer.error().kind));
  Reading reading = simple_reading(metric_name(metric()), answer->value, target_, activation_);
  reading.queue = answer->queue;
  co_return reading;
}

Duration QuerySource::read_timeout() const { return kHttpReadTimeout; }

std::string describe_database(const std::vector<Address>& hosts, std::string_view database) {
  std::vector<std::string> names;
  names.reserve(hosts.size());
  for (const auto& address : hosts) names.push_back(address.port == 0 ? address.host : address.text());
  return printable(join(names, ",")) + (database.empty() ? "" : " database " + quote(database));
}

void require_unless(Params& params, std::string_view whole, std::initializer_list<std::string_view> parts) {
  if (!params.missing(whole)) return;
  for (const auto name : parts) {
    if (!params.missing(name)) continue;
    params.error(name, fmt::format("is required without {}", whole),
                 fmt::format("set it, or pass {0} from a TriggerAuthentication or with {0}FromEnv", whole));
  }
}

void refuse_nul(Params& params, std::initializer_list<std::pair<std::string_view, std::string_view>> texts) {
  for (const auto& [name, text] : texts) {
    if (text.contains('\0')) params.error(name, "holds a NUL character", "remove it");
  }
}

std::optional<Address> check_host_and_port(Params& params, const std::string& host, const std::string& port,
                                           uint16_t usual_port) {
  if (!params.given("host")) return std::nullopt;
  const auto address = server_address(host, port, usual_port);
  if (address) return *address;
  const bool host_is_fine = server_address(host, "", usual_port).has_value();
  params.error(host_is_fine ? "port" : "host", address.error().message,
               "give the server's bare name or IP address as host, and its TCP port as port");
  return std::nullopt;
}

void declare_certificates(Params& params, TlsSettings& tls) {
  params.add(tls.ca, "ca", "Certificate authority to trust in place of the system's, in PEM. Not in KEDA.")
      .from({kAuth})
      .not_a_credential();
  params.add(tls.certificate, "cert", "Client certificate, in PEM. Not in KEDA.").from({kAuth});
  params.add(tls.key, "key", "Unencrypted private key of the client certificate, in PEM. Not in KEDA.").from({kAuth});
}

}  // namespace spate::db
