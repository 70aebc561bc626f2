#include "sources/http/source.h"

namespace spate {

Result<> HttpSource::start(const SourceContext& context) {
  requests_ = &context.services.get<HttpRequests>();
  TRY(call_, prepare(context));
  return {};
}

Task<Result<Reading>> HttpSource::read() {
  CO_TRY(const HttpResponse reply, co_await requests_->fetch(call_));
  co_return interpret(reply);
}

}  // namespace spate
