#pragma once

#include "engine/source.h"
#include "sources/http/requests.h"

namespace spate {

// A source whose read is one request. One that needs several overrides `read` in place of `interpret`.
class HttpSource : public Source {
 public:
  Result<> start(const SourceContext& context) override;
  Task<Result<Reading>> read() override;
  Duration patience() const override { return kHttpPatience; }

 protected:
  // Called once, from `start`.
  virtual Result<HttpCall> prepare(const SourceContext& context) = 0;
  // Called with each 2xx reply.
  virtual Result<Reading> interpret(const HttpResponse& reply) const;

  HttpRequests& requests() const { return *requests_; }
  // What `prepare` gave, to be sent or to be copied for other paths.
  const HttpCall& prepared() const { return call_; }

 private:
  HttpRequests* requests_ = nullptr;
  HttpCall call_;
};

}  // namespace spate
