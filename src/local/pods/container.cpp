#include "local/pods/container.h"

#include <algorithm>
#include <csignal>

#include "base/backoff.h"
#include "base/text.h"
#include "engine/ports/pod_lifecycle.h"
#include "engine/telemetry/health_text.h"

namespace spate {
namespace {

constexpr Duration kFirstRestartDelay = 250ms;
constexpr Duration kLongestRestartDelay = 30s;
constexpr Duration kHealthyAfter = 10s;  // A process that ran this long resets the backoff.
constexpr Duration kWarnOfSilentPortAfter = 10s;

}  // namespace

void ContainerContext::log(log::Level level, std::string_view message, log::Fields details,
                           std::string_view replica) const {
  Json fields = Json::object({{"object", workload.id()}, {"kind", workload.kind}});
  if (!replica.empty()) fields.set("replica", replica);
  for (const auto& [key, value] : details) fields.set(key, value);
  log::write(level, message, fields);
}

Container::Container(ContainerContext& context, Assignment assignment)
    : context_(context),
      assignment_(std::move(assignment)),
      id_(std::to_string(++context.containers_made)),
      supervisor_(context.host.loop(), keep_running()) {}

Container::~Container() { context_.health.remove(id_); }

bool Container::satisfies(const ContainerPlan& plan) const {
  const ContainerPlan& given = process_ ? *started_with_ : *assignment_.plan;
  return given.ports.suffice_for(plan.ports) &&
         (plan.launch == given.launch || plan.definition == assignment_.plan->definition);
}

void Container::reassign(Assignment assignment) {
  assignment_ = std::move(assignment);
  if (process_) watch_served_ports();
}

bool Container::ready() const {
  const std::set<uint16_t>& required = assignment_.plan->ports.required;
  const auto listens = [this](uint16_t number) { return listening_on(number).has_value(); };
  return running() && (required.empty() || std::ranges::any_of(required, listens));
}

std::optional<Container::Listening> Container::listening_on(uint16_t number) const {
  const auto found = served_.find(number);
  return found == served_.end() || stopping_ ? std::nullopt : found->second.listening;
}

int64_t Container::connections() const {
  int64_t open = 0;
  for (const auto& [number, served] : served_) {
    if (served.listening && !stopping_) open += context_.connections_to(served.listening->address);
  }
  return open;
}

uint16_t Container::scraped_port() const {
  const auto number = assignment_.plan->ports.scraped;
  const PortMap& ports = process_ ? started_ports_ : assignment_.ports;
  return number && ports.contains(*number) ? ports.at(*number) : 0;
}

void Container::watch_served_ports() {
  const std::set<uint16_t>& wanted = assignment_.plan->ports.served;
  std::erase_if(served_, [&](const auto& entry) { return !wanted.contains(entry.first); });
  for (const uint16_t number : wanted) {
    const auto [place, is_new] = served_.try_emplace(number);
    const uint16_t port = started_ports_.contains(number) ? started_ports_.at(number) : number;
    if (is_new) place->second.probe = Running(context_.host.loop(), watch_port(number, port, place->second));
  }
}

Task<> Container::watch_port(uint16_t number, uint16_t port, ServedPort& served) {
  auto address = co_await context_.probe.wait(port, started_at_, started_at_ + kWarnOfSilentPortAfter);
  if (!address && !stopping_ && context_.logged_silent_ports.insert(number).second) {
    std::vector<std::string> names;
    for (const auto& [name, its_number] : started_with_->ports.variables) {
      if (its_number == number) names.push_back(name);
    }
    log(log::Level::warning, "a process does not listen yet, so its Service passes it no connections",
        {{"port", int{port}},
         {"fix", names.empty() ? "make it listen on the Service's targetPort"
                               : "make it listen on the port in " + join(names, " or ")}});
  }
  if (!address) address = co_await context_.probe.wait(port, started_at_);
  if (address) served.listening = Listening{*address, context_.host.loop().now()};
  context_.changed();
}

void Container::stop(Duration grace) {
  const bool was_stopping = std::exchange(stopping_, true);
  if (!process_) {
    supervisor_ = {};
  } else if (!was_stopping) {
    has_grace_ = grace > 0s;
    context_.health.put(id_, {.name = assignment_.replica, .grace_ends_at = context_.host.loop().wall() + grace});
    process_->stop(grace);
  }
}

Task<> Container::keep_running() {
  const Loop& loop = context_.host.loop();
  Backoff backoff(kFirstRestartDelay, kLongestRestartDelay);
  while (true) {
    if (!co_await start()) {
      ++crashes_;
      context_.changed();
      co_await sleep_for(backoff.next());
      continue;
    }
    const Exit exit = co_await process_->wait();
    crashes_ = available() ? 0 : crashes_ + 1;
    process_.reset();
    served_.clear();
    report_exit(exit);
    context_.changed();
    if (stopping_) {
      if (exit.killed_after_grace) log(log::Level::warning, "killed a process at the end of its grace period", {});
      log(log::Level::debug, "process stopped", {{"status", exit.text()}});
      co_return;
    }
    if (loop.now() - started_at_ >= kHealthyAfter) backoff.reset();
    const Duration delay = backoff.next();
    log(log::Level::warning, "process ended", {{"status", exit.text()}, {"restart_in", describe(delay)}});
    co_await sleep_for(delay);
  }
}

Task<bool> Container::start() {
  const auto permit = co_await context_.starting.acquire();
  co_await context_.host.turn_to_spawn();
  started_with_ = with_current_values(assignment_.plan, context_.store);
  started_ports_ = assignment_.ports;
  auto started =
      Process::start(context_.host, started_with_->launch_for(assignment_.replica, started_ports_), assignment_.label);
  if (!started) {
    const std::string& cause = started.error().message;
    if (std::exchange(context_.logged_start_errors[name()], cause) != cause) {
      log(log::Level::error, "cannot start the command", {{"command", started_with_->program}, {"error", cause}});
    }
    failure_ = failure(WorkerFailure::Kind::cannot_start);
    failure_->reason = "StartError";
    failure_->message = abridge(started_with_->program + ": " + cause);
    report(ReplicaStatus::kAlways);
    co_return false;
  }
  ++starts_;
  if (failure_ && failure_->kind == WorkerFailure::Kind::cannot_start) {
    failure_.reset();
    report({});
  } else if (failure_) {
    failure_->restarts = starts_ - 1;
    report(context_.host.loop().wall() + recovery_time(last_run_));
  }
  process_ = std::move(*started);
  started_at_ = context_.host.loop().now();
  watch_served_ports();
  context_.logged_start_errors.erase(name());
  context_.changed();
  log(log::Level::debug, "process started", {{"pid", process_->pid()}});
  co_return true;
}

WorkerFailure Container::failure(WorkerFailure::Kind kind) const {
  return {.kind = kind,
          .worker = assignment_.replica,
          .container = name(),
          .restarts = std::max(starts_ - 1, 0),
          .at = context_.host.loop().wall()};
}

void Container::report_exit(const Exit& exit) {
  if (stopping_) {
    failure_.reset();
    if (exit.killed_after_grace && has_grace_) {
      failure_ = failure(WorkerFailure::Kind::killed);
      failure_->exit_code = kEndedBySignal + SIGKILL;
      failure_->reason = "SIGKILL";
    }
    return report({});
  }
  const Duration run = context_.host.loop().now() - started_at_;
  const bool keeps_ending = std::max(std::exchange(last_run_, run), run) < kHealthyAfter;
  // A worker may end cleanly now and then, to free its memory. An earlier crash is then left to expire.
  if (exit.signal == 0 && exit.code == 0 && !keeps_ending) return failure_.reset();
  failure_ = failure(WorkerFailure::Kind::exited);
  failure_->exit_code = exit.signal != 0 ? kEndedBySignal + exit.signal : exit.code;
  failure_->reason = exit.signal != 0 ? exit.signal_name() : exit.code == 0 ? "Completed" : "";
  report(ReplicaStatus::kAlways);
}

void Container::report(WallTime failing_until) {
  context_.health.put(id_, {.name = assignment_.replica, .failure = failure_, .failing_until = failing_until});
}

void Container::log(log::Level level, std::string_view message, log::Fields details) const {
  context_.log(level, message, details, assignment_.label);
}

}  // namespace spate
