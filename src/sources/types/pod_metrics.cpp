// The `pod-metrics` trigger type, which KEDA does not have. It scrapes a Prometheus metric from the target's own pods
// and sums it, and can report which pods are busy so that scale-in spares them.

#include <algorithm>

#include "base/text.h"
#include "engine/ports/pods.h"
#include "engine/ports/source.h"
#include "policy/readings/busy.h"
#include "sources/auth/tls_params.h"
#include "sources/no_data/guard.h"
#include "sources/pods/scraper.h"

namespace spate::sources {
namespace {

constexpr size_t kMostPodsAsked = 100;
// An answer stays valid for two polls, so that one late answer leaves no gap in the reading.
constexpr Duration kAnswerValidFor = 2500ms;
// A pod that was idle longer ago than this may have taken work since.
constexpr Duration kIdleValidFor = 1250ms;

constexpr Duration kBusyValidFor = 1min;

bool can_be_asked(const Pod& pod) { return pod.phase == Pod::Phase::running && !pod.terminating && !pod.ip.empty(); }

class PodMetrics final : public Source {
 public:
  // No parameter is `tenant_may_set`. The servers are the tenant's own pods, which must not get a confined certificate.
  void declare(Params& params) override {
    params
        .add(metric_, "metric",
             "The series to read, as in `requests_total{code=\"200\"}`. All matching series are summed.")
        .required();
    params.add(mode_, "mode", "`gauge` reads the value as it is, and `rate` reads a counter's increase per second.")
        .one_of({"gauge", "rate"})
        .or_default("gauge");
    params.add(target_, "targetValue", "Value per replica. Not needed under a formula.")
        .required(!params.in_formula())
        .above(0);
    params.add(activation_, "activationTargetValue", "Active above this total.").or_default("0");
    params.add(busy_metric_, "busyMetric",
               "A gauge that is above 0 while a pod is at work. Such pods are spared by scale-in.");
    params.add(plan_.port, "port",
               "A port number, or a container port's name. By default, the first port that the pod declares.");
    params.add(path_, "path", "URL path of the metrics page.").or_default("/metrics");
    params.add(plan_.scheme, "scheme", "Protocol of the metrics page.").one_of({"http", "https"}).or_default("http");
    params.add(plan_.timeout, "timeout", "Time allowed for each pod to answer.").above(0).at_most(10).or_default("2s");
    tls_.declare(params);
  }

  void check(Params& params) override {
    TlsParams::check(params);
    plan_.metric = selector(params, "metric", metric_);
    if (!busy_metric_.empty()) plan_.busy = selector(params, "busyMetric", busy_metric_);
    plan_.rate = mode_ == "rate";
    if (!plan_.rate && metric_.substr(0, metric_.find('{')).ends_with("_total")) {
      params.warning("metric", "looks like a counter, which only ever grows", "set mode to rate");
    }
    if (const auto number = parse_integer(plan_.port); number && (*number < 1 || *number > UINT16_MAX)) {
      params.error("port", "must be from 1 to 65535", "correct it");
    }
    plan_.page = parse_url("http://pod" + path_).value_or(Url());
    if (!path_.starts_with('/') || plan_.page.path.empty())
      params.error("path", "must be a path, got " + quote(path_), "write it as in /metrics");
  }

  Result<> start(const SourceContext& context) override {
    if (context.owner.target.name.empty()) return fail("pod-metrics needs a ScaledObject's target");
    loop_ = &context.services.loop();
    target_name_ = context.owner.target.text();
    pods_ = context.services.get<Pods>().of_target(context.owner.target);
    plan_.route = std::make_shared<HttpRoute>(HttpRoute{.tls = tls_.settings(), .direct = true});
    scraper_.emplace(context.services, plan_);
    return {};
  }

  Task<Result<Reading>> read() override {
    CO_TRY(const std::vector<Pod> pods, co_await pods_->list());
    std::vector<const Pod*> asked;
    for (const Pod& pod : pods) {
      if (can_be_asked(pod)) asked.push_back(&pod);
    }
    const size_t running = asked.size();
    // Of many pods, only a sample is scraped. Sorting by uid makes the sample random but stable, which rates need. With
    // `busyMetric`, every pod is scraped.
    std::ranges::sort(asked, {}, &Pod::uid);
    if (!plan_.busy) asked.resize(std::min(running, kMostPodsAsked));
    co_await scraper_->ask(asked);
    CO_TRY(Reading reading, add_up(asked, running));
    reading.no_pods = asked.empty();
    if (!plan_.busy) co_return reading;
    reading.busy = find_busy(pods);
    const auto lacks_gauge = [this](const Pod* pod) {
      return scraper_->answer(*pod)->has_metric && !scraper_->answer(*pod)->busy;
    };
    if (!asked.empty() && std::ranges::all_of(asked, lacks_gauge))
      reading.gap = fmt::format("no pod shows {}, so all count as busy", quote(busy_metric_));
    co_return reading;
  }

  std::string describe() const override { return fmt::format("{} of {}", quote(metric_), target_name_); }

 private:
  static SampleSelector selector(Params& params, std::string_view name, const std::string& text) {
    auto parsed = SampleSelector::parse(text);
    if (!parsed) params.error(name, parsed.error().message, "write it as in name{label=\"value\"}");
    return std::move(parsed).value_or(SampleSelector());
  }

  Result<Reading> add_up(const std::vector<const Pod*>& asked, size_t running) {
    double total = 0;
    size_t answered = 0;
    size_t silent = 0;
    size_t vanished = 0;
    bool warming = false;
    bool has_metric = false;
    std::string error;
    for (const Pod* pod : asked) {
      const auto& answer = *scraper_->answer(*pod);
      const bool had_load = loop_->now() - answer.loaded_at < kLongestNoDataHold;
      if (scraper_->age_of(answer) <= kAnswerValidFor) {
        ++answered;
        if (had_load && !answer.has_metric) ++vanished;
        total += answer.value.value_or(0);
        warming = warming || !answer.value;
        has_metric = has_metric || answer.has_metric;
      } else if (pod->ready.value_or(false)) {
        ++silent;
      } else if (had_load) {
        // An overloaded pod often fails its readiness probe and its scrape together.
        ++vanished;
      }
      if (error.empty()) error = answer.error;
    }
    if (answered == 0 && silent > 0) return fail("no pod answers: {}", error);
    if (answered > 0 && !has_metric) return fail("no pod shows that metric at {}", quote(path_));
    if (!asked.empty()) total *= static_cast<double>(running) / static_cast<double>(asked.size());
    // New pods take their share of the load before they have a rate, so the total would seem to fall.
    last_total_ = warming ? std::max(total, last_total_) : total;
    Reading reading = simple_reading(metric_name("pod-metrics-" + metric_.substr(0, metric_.find('{'))), last_total_,
                                     target_, activation_);
    // With no answer at all, the pods may be starting or overloaded.
    reading.partial = silent > 0 || vanished > 0 || warming || answered == 0;
    if (vanished > 0)
      reading.gap = fmt::format("{} of {} pods stopped showing the metric under load", vanished, asked.size());
    if (silent > 0) reading.gap = fmt::format("{} of {} pods do not answer", silent, asked.size());
    return reading;
  }

  // Sorts the pods into busy and idle. A ready pod with no recent answer counts as busy, because it may be working.
  std::shared_ptr<BusyReplicas> find_busy(std::vector<Pod> pods) const {
    sort_for_removal(pods);
    auto replicas = std::make_shared<BusyReplicas>();
    for (const Pod& pod : pods) {
      const auto* answer = scraper_->answer(pod);
      const bool ready = pod.ready.value_or(false);
      const bool has_fresh_answer =
          answer != nullptr && answer->error.empty() && loop_->now() - answer->at <= kIdleValidFor;
      const bool was_busy =
          answer != nullptr && answer->busy.value_or(false) && scraper_->age_of(*answer) <= kBusyValidFor;
      replicas->add(pod, was_busy || (has_fresh_answer ? answer->busy.value_or(ready) : ready));
    }
    return replicas;
  }

  std::string metric_;
  std::string mode_;
  std::string busy_metric_;
  std::string path_;
  double target_ = 1;
  double activation_ = 0;
  TlsParams tls_;
  ScrapePlan plan_;

  Loop* loop_ = nullptr;
  std::string target_name_;
  double last_total_ = 0;
  std::unique_ptr<WatchedPods> pods_;
  std::optional<PodScraper> scraper_;
};

}  // namespace

void pod_metrics(SourceCatalog& catalog) {
  catalog.push_back(
      {.name = "pod-metrics",
       .summary = "A trigger type that KEDA does not have: a gauge, or a counter's rate, read in Prometheus's text "
                  "format straight from the target's pods and summed. It needs neither metrics-server nor Prometheus, "
                  "and can spare busy pods. See [pods.md](../guides/pods.md).",
       .interval = 1s,
       .tested_on = "real HTTP servers standing in for pods, and local processes",
       .make = [] { return std::make_unique<PodMetrics>(); },
       .traits = {.reads = TriggerTraits::Reads::pod_endpoint}});
}

}  // namespace spate::sources
