#include "faults/process.h"

#include <cmath>

#include "faults/connection.h"
#include "kube/controller_manager.h"
#include "kube/hpa/metrics_api.h"
#include "policy/readings/queue_state.h"

namespace spate::faults {
namespace {

class QueueSource final : public Source {
 public:
  QueueSource(Process& process, Dice& dice, Cluster& cluster, Views& views)
      : process_(process), dice_(dice), cluster_(cluster), views_(views) {}

  void declare(Params& params) override { params.add(password_, "password", "").from({kAuth}); }
  Result<> start(const SourceContext& context) override {
    app_ = cluster_.find_app(context.owner.meta.name);
    following_ = app_->queue.followers.add(true, context.changed);
    return {};
  }
  std::string describe() const override { return app_->name; }
  bool pushes() const override { return app_->queue.pushes; }

  Task<Result<Reading>> read() override {
    const Queue& queue = app_->queue;
    co_await sleep_for(suffers(Queue::Fault::hangs) ? 3s : dice_.span(100us, 20ms));
    const bool not_a_number = suffers(Queue::Fault::gives_nan);
    const bool fails = suffers(Queue::Fault::refuses) || suffers(Queue::Fault::hangs) || password_ != queue.password;
    const double value = app_->metric(app_->by_value ? cluster_.running_pods(*app_) : 0);
    views_.read(process_.id, *app_, fails || not_a_number ? std::nullopt : std::optional(value));
    if (fails) co_return fail("cannot be read");
    Reading reading = simple_reading("items", not_a_number ? std::nan("") : value, app_->target(), 0);
    if (app_->has_wait_target()) {
      QueueState state{.length = static_cast<double>(queue.length), .in_flight = queue.in_flight};
      if (app_->counts_arrivals) state.arrivals = queue.arrivals;
      reading.queue = std::make_shared<const QueueState>(state);
    }
    co_return reading;
  }

 private:
  bool suffers(Queue::Fault fault) const {
    return app_->queue.fault == fault && process_.machine.now() < app_->queue.faulty_until;
  }

  Process& process_;
  Dice& dice_;
  Cluster& cluster_;
  Views& views_;
  int64_t password_ = -1;
  App* app_ = nullptr;
  Subscription following_;
};

// Always asks for one replica. It is the trigger of the objects in the hung namespace, and also stands for the type
// `cpu`, which the hpa driver checks but never reads.
class ConstantSource final : public Source {
 public:
  void declare(Params& params) override { params.add(value_, "value", "").or_default("1"); }
  Result<> start(const SourceContext&) override { return {}; }
  std::string describe() const override { return "constant"; }
  Task<Result<Reading>> read() override { co_return simple_reading("items", 1, 1, 0); }

 private:
  int64_t value_ = 0;
};

}  // namespace

struct Process::Answer {
  std::optional<double> value;
  Signal given;
};

struct Process::Parts {
  SourceCatalog sources;
  std::optional<Connection> connection;
  std::optional<ControllerManager> controller;
  std::optional<Running> handing_over;
  std::optional<TaskGroup> serving;
};

Process::Process(int number, Flags flags, Clocks& clocks, Link& its_link, Dice& dice, Cluster& cluster,
                 Referee& referee)
    : id(number), link(its_link), machine(clocks), referee_(referee), parts_(std::make_unique<Parts>()) {
  referee.started(id, machine, flags.elects);
  const auto queue = [&] { return std::make_unique<QueueSource>(*this, dice, cluster, referee.views); };
  const auto constant = [] { return std::make_unique<ConstantSource>(); };
  parts_->sources = {
      {.name = "queue", .interval = kPollInterval, .make = queue, .traits = {.queue = TriggerTraits::Queue()}},
      {.name = "constant", .interval = 1min, .make = constant},
      {.name = "cpu", .interval = 1min, .make = constant, .traits = {.reads = TriggerTraits::Reads::pod_resources}}};
  parts_->serving.emplace(machine);
  ServiceLocator& services = parts_->connection.emplace(machine, link).services();
  ControllerOptions options{.scaling = {.through_hpas = flags.through_hpas, .scheduler = true},
                            .self = {.ns = kNamespace},
                            .identity = flags.elects ? std::to_string(id) : ""};
  if (dice.one_in(2)) options.scaling.namespaces = {kNamespace, kHungNamespace};
  parts_->controller.emplace(services, Connection::cluster(), parts_->sources, options);
}

Process::~Process() { referee_.views.ended(id); }

bool Process::stop() {
  if (!parts_->handing_over) parts_->handing_over.emplace(machine, parts_->controller->hand_over());
  return !parts_->handing_over->busy();
}

Task<std::optional<double>> Process::ask_metric(const App& app, std::string metric) {
  constexpr Duration kTimeout = 10s;
  const auto answer = std::make_shared<Answer>();
  parts_->serving->spawn(serve_metric(app, std::move(metric), answer));
  // From here on the process may be gone.
  co_await answer->given.wait(machine.now() + kTimeout);
  co_return answer->value;
}

Task<> Process::serve_metric(const App& app, std::string metric, std::shared_ptr<Answer> answer) {
  const ControllerManager& controller = *parts_->controller;
  const Time asked = machine.now();
  const auto read = co_await read_metric([&controller] { return controller.hpa_driver(); }, {kNamespace, app.name},
                                         std::move(metric));
  if (read) {
    answer->value = static_cast<double>(read->thousandths) / 1000;
    referee_.served(id, app, *answer->value, asked);
  }
  answer->given.notify_all();
}

}  // namespace spate::faults
