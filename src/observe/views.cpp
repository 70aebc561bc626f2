#include "observe/views.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "engine/status/status_keeper.h"
#include "engine/telemetry/decision_recorder.h"
#include "engine/triggers/trigger_runner.h"
#include "engine/triggers/trigger_set.h"
#include "observe/explanation.h"
#include "observe/health_explanation.h"
#include "observe/json_values.h"
#include "observe/usage_views.h"
#include "observe/wait_explanation.h"
#include "policy/readings/queue_state.h"

namespace spate {
namespace {

// An object's own route gives this many, and its history gives all.
constexpr size_t kRecentDecisions = 50;

Json number_or_null(std::optional<double> value) { return value ? plain_number(*value) : Json(); }
Json count_or_null(std::optional<int> count) { return count >= 0 ? Json(*count) : Json(); }

Json metric_view(const Metric& metric) {
  return Json::object({{"name", printable(metric.name)},
                       {"value", plain_number(metric.value)},
                       {"target", plain_number(metric.target)},
                       {"valueText", amount_text(metric, metric.value)},
                       {"targetText", amount_text(metric, metric.target)}});
}

// A queue's own target is not in force once the wait target sizes for it, so a table shows the wait instead.
Json leading_view(const Snapshot& snapshot, const Metric& metric) {
  const auto is_its_queue = [&](const Sample& sample) {
    return sample.reading && sample.reading->queue && sample.reading->metrics.front() == metric;
  };
  Json view = metric_view(metric);
  if (sizes_for_wait(snapshot) && std::ranges::any_of(snapshot.samples(), is_its_queue))
    view.set("targetText", describe(snapshot.wait->target));
  return view;
}

Json queue_view(const QueueState& queue) {
  return Json::object({{"length", plain_number(queue.length)},
                       {"lengthIncludesTaken", queue.length_includes_taken},
                       {"inFlight", number_or_null(queue.in_flight)},
                       {"arrivals", number_or_null(queue.arrivals)},
                       {"oldestWaitSeconds", seconds_or_null(queue.oldest_wait)},
                       {"mostConsumers", count_or_null(queue.most_consumers)},
                       {"stalenessSeconds", seconds_or_null(queue.staleness)}});
}

Json wait_view(const WaitReport& report) {
  const bool sizes = report.item_time.has_value();
  return Json::object({{"targetSeconds", seconds_or_null(report.target)},
                       {"expectedSeconds", seconds_or_null(report.expected_wait)},
                       {"obstacle", text_or_null(name_of(report.obstacle))},
                       {"waiting", rounded(report.waiting)},
                       {"inFlight", number_or_null(report.in_flight)},
                       {"arrivalsPerSecond", rounded(report.arrival_rate)},
                       {"itemSeconds", seconds_or_null(report.item_time)},
                       {"itemTimeFrom", text_or_null(name_of(report.evidence))},
                       {"itemsAtOnce", rounded(report.items_at_once)},
                       {"startSeconds", seconds_or_null(report.start_time)},
                       {"startMeasured", report.start_time_measured},
                       {"load", sizes ? rounded(report.load) : Json()},
                       {"needed", sizes ? Json(report.needed) : Json()},
                       {"reserve", report.reserve},
                       {"kept", report.replicas},
                       {"release", name_of(report.release)},
                       {"keepsIdleSeconds", seconds_or_null(report.keeps_idle_for)}});
}

Json trigger_view(const Snapshot& snapshot, size_t index, const Loop& loop) {
  const TriggerSpec& spec = snapshot.specs()[index];
  Json view = Json::object({{"type", spec.type},
                            {"name", text_or_null(spec.name)},
                            {"text", describe_trigger(snapshot, index, loop.now())}});
  if (const auto activation = activation_of(spec)) view.set("activation", plain_number(activation->threshold));
  if (snapshot.triggers == nullptr) return view;
  const TriggerRunner& runner = snapshot.triggers->runner(index);
  const Sample& sample = snapshot.samples()[index];
  Json metrics = Json::array();
  if (sample.reading) {
    for (const Metric& metric : sample.reading->metrics) metrics.push(metric_view(metric));
  }
  view.set("source", text_or_null(runner.source_text()))
      .set("metrics", std::move(metrics))
      .set("queue", sample.reading && sample.reading->queue ? queue_view(*sample.reading->queue) : Json())
      .set("active", sample.reading ? Json(sample.reading->active) : Json())
      .set("readAt", time_or_null(sample.taken_at, loop))
      .set("nextReadAt", time_or_null(runner.polls_at(), loop))
      .set("pushes", runner.hears_pushes())
      .set("error", text_or_null(runner.error()))
      .set("failingSince", time_or_null(sample.failing_since.value_or(kNever), loop));
  return view;
}

// The Services that lead to the target through the gateway, each with its mode. Empty if there is none.
std::string gateway_routes(const Snapshot& snapshot) {
  std::vector<std::string> routes;
  for (size_t i = 0; i < snapshot.samples().size(); ++i) {
    const TriggerRunner& runner = snapshot.triggers->runner(i);
    if (runner.traits().reads == TriggerTraits::Reads::gateway) routes.push_back(runner.source_text());
  }
  return join(routes, ", ");
}

Json decisions_view(const DecisionRecorder& recorder, const Loop& loop, size_t most) {
  Json views = Json::array();
  const auto decisions = recorder.decisions();
  for (const PastDecision& decision : std::span(decisions).last(std::min(most, decisions.size()))) {
    views.push(Json::object({{"at", time_or_null(decision.at, loop)},
                             {"from", count_or_null(decision.from)},
                             {"to", count_or_null(decision.to)},
                             {"state", name_of(decision.state)},
                             {"reason", decision.reason}}));
  }
  return views;
}

}  // namespace

Json summary_view(const Snapshot& snapshot, const Loop& loop) {
  const auto lead = snapshot.leading_metric();
  const Decision* decision = snapshot.decision;
  Json types = Json::array();
  for (const TriggerSpec& spec : snapshot.specs()) types.push(spec.type);
  return Json::object({
      {"kind", snapshot.meta.kind},
      {"namespace", snapshot.meta.ns},
      {"name", snapshot.meta.name},
      {"scales", snapshot.object != nullptr ? Json(snapshot.object->target.text()) : Json()},
      {"state", name_of(snapshot.state)},
      {"trouble", is_trouble(snapshot.state)},
      {"note", text_or_null(short_note(snapshot))},
      {"triggerTypes", std::move(types)},
      {"gateway", text_or_null(gateway_routes(snapshot))},
      {"reading", lead ? leading_view(snapshot, lead->metric) : Json()},
      {"current", count_or_null(snapshot.replicas)},
      {"ready", snapshot.replicas ? Json(snapshot.ready) : Json()},
      {"wanted", decision != nullptr ? count_or_null(decision->wanted) : Json()},
      {"desired", decision != nullptr ? Json(decision->replicas) : Json()},
      {"min", snapshot.object != nullptr ? snapshot.object->min_replicas : snapshot.job->min_jobs},
      {"max", count_or_null(snapshot.object != nullptr ? snapshot.object->max_replicas : snapshot.job->max_jobs)},
      {"changedAt", time_or_null(snapshot.recorder.changed_at(), loop)},
      {"usage", usage_view(snapshot, loop.now())},
  });
}

Json detail_view(const Snapshot& snapshot, const Loop& loop) {
  const Explanation explanation = explain(snapshot, loop.now(), loop.wall());
  Json triggers = Json::array();
  for (size_t i = 0; i < snapshot.specs().size(); ++i) triggers.push(trigger_view(snapshot, i, loop));
  Json view = summary_view(snapshot, loop);
  view.set("now", time_or_null(loop.now(), loop))
      .set("explanation", Json::object({{"summary", explanation.summary},
                                        {"workers", Json::strings(explanation.workers)},
                                        {"why", Json::strings(explanation.why)},
                                        {"wait", Json::strings(explanation.wait)},
                                        {"next", Json::strings(explanation.next)}}))
      .set("sizing", name_of(snapshot.sizing))
      .set("health", health_view(snapshot.health))
      .set("wait", snapshot.wait != nullptr ? wait_view(*snapshot.wait) : Json())
      .set("triggers", std::move(triggers))
      .set("conditions", snapshot.status.conditions())
      .set("decisions", decisions_view(snapshot.recorder, loop, kRecentDecisions));
  return view;
}

Json history_view(const Snapshot& snapshot, const ObjectRegistry& registry) {
  const Loop& loop = registry.loop();
  Json points = Json::array();
  for (const ChartPoint& point : snapshot.recorder.chart()) {
    const int64_t at = wall_of(registry.time_of(point), loop).time_since_epoch() / 1ms;
    points.push(Json::array({at, point.load < 0 ? Json() : rounded(point.load), count_or_null(point.wanted),
                             count_or_null(point.replicas), point.ready}));
  }
  const auto lead = snapshot.leading_metric();
  const bool alone = lead ? lead->alone : snapshot.specs().size() == 1;
  return Json::object({{"now", time_or_null(loop.now(), loop)},
                       {"kept", registry.keeps_charts()},
                       {"loadUnit", alone ? "reading" : "targets"},
                       {"columns", Json::array({"time", "load", "wanted", "current", "ready"})},
                       {"points", std::move(points)},
                       {"decisions", decisions_view(snapshot.recorder, loop, ObjectRegistry::kMaxDecisionsPerObject)}});
}

}  // namespace spate
