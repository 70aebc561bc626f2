// The `metrics-api` trigger, which scales on a number in the reply to an HTTP GET. It can also ask every pod behind a
// Service, and combine their numbers.

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "sources/http/access.h"
#include "sources/http/params.h"
#include "sources/http/service_fanout.h"
#include "sources/http/source.h"
#include "sources/http/status.h"
#include "sources/values/locator.h"

namespace spate::sources {
namespace {

double aggregate(std::string_view how, const std::vector<double>& values) {
  if (how == "max") return std::ranges::max(values);
  if (how == "min") return std::ranges::min(values);
  const double sum = std::reduce(values.begin(), values.end());
  return how == "sum" ? sum : sum / static_cast<double>(values.size());
}

class MetricsApi final : public HttpSource {
 public:
  void declare(Params& params) override {
    params.add(url_, "url", "URL to get.").required();
    params.add(location_, "valueLocation", "Where the number is in the reply.").required().tenant_may_set();
    params.add(format_, "format", "Format of the reply.")
        .one_of({"json", "yaml", "xml", "prometheus"})
        .or_default("json")
        .tenant_may_set();
    params.add(target_, "targetValue", "Value per replica. Not needed under a formula.")
        .required(!params.in_formula())
        .above(0);
    params.add(activation_, "activationTargetValue", "Active above this value.").or_default("0");
    params
        .add(from_endpoints_, "aggregateFromKubeServiceEndpoints",
             "Ask each ready endpoint of the Service that the URL's host names.")
        .or_default("false");
    params.add(aggregation_, "aggregationType", "How the endpoints' values are combined.")
        .one_of({"average", "sum", "max", "min"})
        .or_default("average")
        .tenant_may_set();
    access_.declare(params);
  }

  void check(Params& params) override {
    check_http_url(params, "url", url_);
    access_.check(params);
    if (from_endpoints_) params.sends_to_own_pods("aggregateFromKubeServiceEndpoints");
    if (auto locator = ValueLocator::parse(format_, location_)) {
      locator_ = std::move(*locator);
    } else {
      params.error("valueLocation", locator.error().message, "see the forms that `spate triggers metrics-api` lists");
    }
  }

  Task<Result<Reading>> read() override {
    if (from_endpoints_) co_return co_await read_endpoints();
    CO_TRY(const double value, co_await read_one(prepared()));
    co_return reading_of(value);
  }

  std::string describe() const override { return poll_group() + " value " + quote(location_); }
  // The values of one page share a request.
  std::string poll_group() const override { return parse_url(url_).value_or(Url()).shown(); }
  std::optional<Duration> interval() const override {
    return from_endpoints_ ? std::optional<Duration>(5s) : std::nullopt;
  }

 private:
  Result<HttpCall> prepare(const SourceContext& context) override {
    TRY(Url url, parse_http_url(url_));
    HttpCall call = access_.call(context.services, std::move(url));
    // YAML is slow to parse, and parsing blocks the event loop.
    if (format_ == "yaml") call.request.max_body = 256 << 10;
    if (!from_endpoints_) return call;
    owner_ = &context.owner.meta;
    endpoints_ = context.services.find<ServiceEndpoints>();
    if (endpoints_ == nullptr) return fail("aggregateFromKubeServiceEndpoints needs a cluster");
    TRY(service_, service_named_by(call.request.url.address.host, owner_->ns));
    return call;
  }

  Reading reading_of(double value) const {
    return simple_reading(metric_name("metric-api-" + location_), value, target_, activation_);
  }

  Task<Result<double>> read_one(HttpCall call) {
    CO_TRY(const HttpResponse reply, co_await requests().send(std::move(call)));
    if (reply.status != 200) co_return fail(status_error(reply));
    co_return locator_.find_in(reply.body);
  }

  Task<Result<double>> read_endpoint(Endpoint endpoint, Semaphore& at_once) {
    const auto permit = co_await at_once.acquire();
    co_return co_await read_one(call_to_endpoint(prepared(), endpoint));
  }

  Task<Result<Reading>> read_endpoints() {
    constexpr int kMostAtOnce = 32;
    CO_TRY(const auto endpoints, co_await endpoints_->ready(owner_->ns, service_));
    if (endpoints.empty()) co_return fail("Service {} has no ready endpoint", service_);
    Semaphore at_once(kMostAtOnce);
    std::vector<Task<Result<double>>> reads;
    reads.reserve(endpoints.size());
    for (const Endpoint& endpoint : endpoints) reads.push_back(read_endpoint(endpoint, at_once));
    const auto answers = co_await when_all(std::move(reads));
    co_return combine(answers);
  }

  Result<Reading> combine(const std::vector<Result<double>>& answers) const {
    std::vector<double> values;
    std::optional<Error> failure;
    for (const auto& answer : answers) {
      if (answer) values.push_back(*answer);
      if (!answer && !failure) failure = answer.error();
    }
    if (values.empty()) return fail("no endpoint of Service {} answers: {}", service_, failure->message);
    Reading reading = reading_of(aggregate(aggregation_, values));
    // The endpoints that did not answer may be the ones with the load.
    if (failure)
      reading.mark_partial(
          fmt::format("{} of {} endpoints do not answer", answers.size() - values.size(), answers.size()));
    return reading;
  }

  std::string url_;
  std::string location_;
  std::string format_;
  double target_ = 0;
  double activation_ = 0;
  bool from_endpoints_ = false;
  std::string aggregation_;
  HttpAccess access_;

  ValueLocator locator_;
  const ObjectMeta* owner_ = nullptr;
  ServiceEndpoints* endpoints_ = nullptr;
  std::string service_;
};

constexpr const char* kSummary =
    R"(A number in the reply to an HTTP GET. Text is read as a Kubernetes quantity, such as `"1500m"`.

| `format` | `valueLocation` | Finds |
|---|---|---|
| `json`, `yaml` | `queues.0.size` | keys and indexes; `\.` is a dot in a key, and `*` and `?` are wildcards |
| | `jobs.#` | a list's length |
| | `queues.#(name=="mail").size` | the first match; also `!=`, `<`, `<=`, `>`, `>=`, and the patterns `%` and `!%` |
| | `jobs.#(state=="new")#\|#` | how many match |
| | `@this` | the whole reply; GJSON's other modifiers, multipaths and literals are refused |
| `xml` | `stats.queue.1.size` | elements, an index among those of one name, and an attribute at the end |
| | `stats.job.#` | how many such elements there are |
| `prometheus` | `jobs{queue=~"mail.*"}` | the first sample that matches, with `=`, `!=`, `=~` and `!~` |

With `aggregateFromKubeServiceEndpoints`, the Service must be in the object's namespace, and is read every 5 s. Its endpoints' port is used if they have only one, else the URL's. While some endpoints do not answer, the target is not scaled in. A YAML reply may be 256 KiB at most.

Unlike KEDA: XML works; `!=`, `=~` and `!~` mean what they say; JSON must be valid; endpoints get the URL's query, and their certificates must name the URL's host; `custom` and `oauth` work; `ca` counts in every mode.)";

}  // namespace

void metrics_api(SourceCatalog& catalog) {
  catalog.push_back(
      {.name = "metrics-api", .summary = kSummary, .interval = 1s, .tested_on = "a real HTTP server", .make = [] {
         return std::make_unique<MetricsApi>();
       }});
}

}  // namespace spate::sources
