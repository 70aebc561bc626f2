#pragma once

#include "engine/ports/counters.h"
#include "engine/ports/source.h"
#include "kube/webhook/cluster_checks.h"
#include "net/http/server.h"
#include "net/tls/server_context.h"

namespace spate {

// The admission webhook's command-line settings.
struct WebhookOptions {
  std::string listen;
  std::string certificate_file;
  std::string key_file;
  std::vector<std::string> namespaces;  // Objects in other namespaces are admitted unchecked. Empty for all.
  bool scheduler = true;

  bool given() const { return !listen.empty() || !certificate_file.empty() || !key_file.empty(); }
};

// The validating admission webhook for ScaledObjects, ScaledJobs, Schedules and trigger authentications. An error in an
// object denies the request, and warnings are returned to the client.
class Webhook {
 public:
  Webhook(Api& api, const SourceCatalog& sources, Counters& counters, WebhookOptions options)
      : sources_(sources),
        counters_(counters),
        options_(std::move(options)),
        cluster_checks_(api, sources, options_.namespaces) {}

  Result<> start(EventLoop& loop);

 private:
  Task<HttpResponse> serve(ServedRequest request);
  Task<std::vector<Problem>> review(JsonView request);
  Task<Problems> check(JsonView request);

  const SourceCatalog& sources_;
  Counters& counters_;
  WebhookOptions options_;
  ClusterChecks cluster_checks_;
  std::optional<ServingCertificate> certificate_;
  std::optional<HttpServer> server_;
};

}  // namespace spate
