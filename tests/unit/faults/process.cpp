#include "faults/process.h"

#include <cmath>

#include "kube/controller.h"
#include "net/network.h"

namespace spate::faults {
namespace {

class QueueSource final : public Source {
 public:
  QueueSource(Process& process, Dice& dice, Cluster& cluster, Referee& referee)
      : process_(process), dice_(dice), cluster_(cluster), referee_(referee) {}

  void declare(Params& params) override { params.add(password_, "password", "").from("a"); }
  Result<> start(const SourceContext& context) override {
    app_ = &cluster_.app(context.owner.meta.name);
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
    referee_.read(process_.id, *app_, fails || not_a_number ? std::nullopt : std::optional(queue.length));
    if (fails) co_return fail("cannot be read");
    co_return simple_reading("items", not_a_number ? std::nan("") : queue.length, app_->per_replica(), 0);
  }

 private:
  bool suffers(Queue::Fault fault) const {
    return app_->queue.fault == fault && process_.machine.now() < app_->queue.faulty_until;
  }

  Process& process_;
  Dice& dice_;
  Cluster& cluster_;
  Referee& referee_;
  int64_t password_ = -1;
  App* app_ = nullptr;
  Subscription following_;
};

}  // namespace

struct Process::Parts {
  // The API client asks for these, though with a transport and no credentials it never uses them.
  EventLoop idle_loop;
  Network network{idle_loop, {}};
  ApiTransport transport;
  SourceCatalog sources;
  std::optional<Services> services;
  std::optional<Controller> controller;
  std::optional<Running> handing_over;
};

Process::Process(int number, bool elects, Clocks& clocks, Link& its_link, Dice& dice, Cluster& cluster,
                 Referee& referee)
    : id(number), link(its_link), machine(clocks), parts_(std::make_unique<Parts>()) {
  parts_->transport = [this](HttpRequest request) { return link.open(std::move(request)); };
  parts_->sources = {{.name = "queue", .interval = 5s, .make = [&] {
                        return std::make_unique<QueueSource>(*this, dice, cluster, referee);
                      }}};
  Services& services = parts_->services.emplace(machine);
  services.provide(parts_->idle_loop);
  services.provide(parts_->network);
  services.provide(parts_->transport);
  ControllerOptions options{.self = {.ns = kNamespace}, .identity = elects ? std::to_string(id) : ""};
  if (dice.one_in(2)) options.scaling.namespaces = {kNamespace};
  parts_->controller.emplace(services, ClusterConfig{.server = parse_url("https://api.invalid").value()},
                             parts_->sources, options);
}

Process::~Process() = default;

bool Process::stop() {
  if (!parts_->handing_over) parts_->handing_over.emplace(machine, parts_->controller->hand_over());
  return !parts_->handing_over->busy();
}

}  // namespace spate::faults
