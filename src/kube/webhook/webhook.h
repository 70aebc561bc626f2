#pragma once

#include "engine/insight/tallies.h"
#include "engine/source.h"
#include "kube/webhook/neighbours.h"
#include "net/http_server.h"
#include "net/tls_server.h"

namespace spate {

struct WebhookOptions {
  std::string listen;
  std::string certificate_file;
  std::string key_file;
  std::vector<std::string> namespaces;  // Objects elsewhere are let through. Empty for all.
  bool scheduler = true;

  bool given() const { return !listen.empty() || !certificate_file.empty() || !key_file.empty(); }
};

// Answers the API server's AdmissionReviews: errors deny, and warnings are passed on.
class Webhook {
 public:
  Webhook(Api& api, const SourceCatalog& sources, Tallies& tallies, WebhookOptions options)
      : sources_(sources), tallies_(tallies), options_(std::move(options)), neighbours_(api, options_.namespaces) {}

  Result<> start(EventLoop& loop);

 private:
  Task<HttpResponse> serve(ServedRequest request);
  Task<std::vector<Problem>> review(JsonView request);
  Task<Problems> check(JsonView request);

  const SourceCatalog& sources_;
  Tallies& tallies_;
  WebhookOptions options_;
  Neighbours neighbours_;
  std::optional<ServerIdentity> identity_;
  std::optional<HttpServer> server_;
};

}  // namespace spate
