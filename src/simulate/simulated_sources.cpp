#include "simulate/simulated_sources.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <tuple>
#include <utility>

#include "engine/ports/worker_probe.h"
#include "policy/readings/queue_state.h"
#include "simulate/deployment.h"

namespace spate::simulate {
namespace {

using Counts = TriggerModel::Counts;

constexpr Duration kRateWindow = 1min;
// How often the engine still polls a source that pushes.
constexpr Duration kPushedPollInterval = 1min;
// A wait target learns from every reading, so it gets every poll for this long before and after any work.
constexpr Duration kWaitTargetMargin = 10min;

// Names the pods that hold an item, as a broker names the consumers that have not acknowledged one.
class BusyPodsProbe final : public WorkerProbe {
 public:
  BusyPodsProbe(const Loop& loop, const Workers& workers, SourceUse& use) : loop_(loop), workers_(workers), use_(use) {}

  Task<Result<WorkerReport>> ask(Duration /*held_for*/) override {
    use_.replicas_at_probes += workers_.replicas();
    WorkerReport report;
    for (const auto& [id, since] : workers_.busy_since())
      report.workers.push_back({.name = pod_name(id), .busy = true, .busy_for = loop_.now() - since});
    co_return report;
  }

 private:
  const Loop& loop_;
  const Workers& workers_;
  SourceUse& use_;
};

class QueueSource final : public Source {
 public:
  QueueSource(const TriggerModel& model, Workers& workers, const ScaledObject* plain, SourceUse& use)
      : model_(model),
        tells_(model.traits.queue.value_or(TriggerTraits::Queue{})),
        workers_(workers),
        plain_(plain),
        use_(use) {}
  ~QueueSource() override { workers_.on_change = {}; }

  void declare(Params& /*params*/) override {}
  Result<> start(const SourceContext& context) override {
    loop_ = &context.services.loop();
    serves_wait_target_ = context.owner.has_wait_target() && model_.traits.queue && !context.trigger.in_formula;
    if (tells_.busy_workers) probe_ = std::make_shared<BusyPodsProbe>(*loop_, workers_, use_);
    if (!model_.traits.pushes) return {};
    workers_.on_change = [this, changed = context.changed] {
      if (serves_wait_target_ ? server_state() != last_state_ : could_change_decision(value())) changed();
    };
    return {};
  }
  Task<Result<Reading>> read() override {
    ++use_.reads;
    last_read_ = value();
    Reading reading = simple_reading("load", last_read_, *model_.target, model_.activation);
    if (serves_wait_target_) {
      last_state_ = server_state();
      reading.queue = describe_queue();
      // A trigger on the items in progress would never wake a target, so for a wait target it looks at the queue too.
      if (model_.traits.counts == Counts::in_progress && workers_.waiting() > model_.activation) reading.active = true;
    }
    co_return reading;
  }
  std::string describe() const override { return "queue"; }
  // Claiming to push skips the polls while the queue is sure to stay empty. They resume at the same phase.
  bool pushes() const override { return model_.traits.pushes || (last_read_ == 0 && stays_empty()); }
  std::shared_ptr<WorkerProbe> worker_probe() override { return probe_; }

 private:
  double value() const {
    switch (model_.traits.counts) {
      case Counts::waiting: return workers_.waiting();
      case Counts::in_progress: return workers_.in_flight();
      case Counts::rate: return workers_.arrived_within(kRateWindow) / to_seconds(kRateWindow);
      default: return workers_.waiting() + workers_.in_flight();
    }
  }

  // Null for a type that knows only its value, from which the engine makes the description.
  std::shared_ptr<const QueueState> describe_queue() const {
    if (!tells_.arrivals && !tells_.in_flight && !tells_.oldest_wait) return nullptr;
    QueueState state{.length = static_cast<double>(workers_.waiting())};
    if (tells_.in_flight) {
      state.in_flight = workers_.in_flight();
    } else if (model_.traits.counts != Counts::waiting) {
      state.length += workers_.in_flight();
      state.length_includes_taken = true;
    }
    if (tells_.arrivals) state.arrivals = workers_.arrived();
    if (tells_.oldest_wait) state.oldest_wait = workers_.front_wait();
    // A partitioned topic's lag follows the committed offsets, which may run ahead of the work.
    state.may_hide_work = model_.traits.partitioned;
    return std::make_shared<const QueueState>(state);
  }

  // A server that pushes announces every change in this, even the arrival of an item that is taken at once.
  std::tuple<int, double, int> server_state() const {
    return {workers_.arrived(), value(), tells_.in_flight ? workers_.in_flight() : 0};
  }

  bool stays_empty() const {
    const Time now = loop_->now();
    if (workers_.waiting() + workers_.in_flight() > 0) return false;
    if (!serves_wait_target_) return workers_.next_arrival() > now + kPushedPollInterval;
    return workers_.changed_at() < now - kWaitTargetMargin && workers_.next_arrival() > now + kWaitTargetMargin;
  }

  // Whether the value `now` could lead to a different decision than the last value read.
  bool could_change_decision(double now) const {
    if (now == last_read_) return false;
    if (plain_ == nullptr) return true;
    const int replicas = workers_.replicas();
    const auto outcome_of = [&](double value) {
      const double load = value / *model_.target;
      const double asked = plain_->behavior.tolerates(load / std::max(replicas, 1)) ? replicas : std::ceil(load);
      return std::pair(std::min<double>(asked, plain_->max_replicas), value > model_.activation);
    };
    const auto asks = outcome_of(now);
    // While more replicas are wanted, every change matters: the policy also watches how fast the queue drains.
    return asks.first > replicas || asks != outcome_of(last_read_);
  }

  const TriggerModel& model_;
  TriggerTraits::Queue tells_;
  Workers& workers_;
  const ScaledObject* plain_;
  SourceUse& use_;
  const Loop* loop_ = nullptr;
  bool serves_wait_target_ = false;
  std::shared_ptr<WorkerProbe> probe_;
  double last_read_ = 0;
  std::tuple<int, double, int> last_state_;
};

class ZeroSource final : public Source {
 public:
  void declare(Params& /*params*/) override {}
  Result<> start(const SourceContext& /*context*/) override { return {}; }
  Task<Result<Reading>> read() override { co_return simple_reading("quiet", 0, 1, 0); }
  std::string describe() const override { return "nothing"; }
  bool pushes() const override { return true; }
};

}  // namespace

SourceType queue_source_type(const TriggerModel& model, Workers& workers, const ScaledObject* plain, SourceUse& use) {
  SourceType type{
      .name = std::string(kQueueSourceType), .interval = model.interval, .make = [&model, &workers, plain, &use] {
        return std::make_unique<QueueSource>(model, workers, plain, use);
      }};
  type.traits.keda_hears_pushes = model.traits.keda_hears_pushes;
  type.traits.counts = model.traits.counts;
  type.traits.queue = model.traits.queue;
  return type;
}

SourceType zero_source_type() {
  return {.name = std::string(kZeroSourceType), .interval = kPushedPollInterval, .make = [] {
            return std::make_unique<ZeroSource>();
          }};
}

}  // namespace spate::simulate
