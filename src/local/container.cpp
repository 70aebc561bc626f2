#include "local/container.h"

#include "base/backoff.h"

namespace spate {
namespace {

constexpr Duration kFirstRestartDelay = 250ms;
constexpr Duration kLongestRestartDelay = 30s;
constexpr Duration kHealthyAfter = 10s;

}  // namespace

Container::Container(ContainerContext& context, const ContainerPlan& plan, std::string replica, std::string label,
                     uint16_t port)
    : context_(context),
      plan_(plan),
      replica_(std::move(replica)),
      label_(std::move(label)),
      port_(port),
      life_(context.host.loop(), keep_running()) {}

void Container::stop(Duration grace) {
  stopping_ = true;
  if (process_) return process_->stop(grace);
  life_ = {};
}

Task<> Container::keep_running() {
  const Loop& loop = context_.host.loop();
  Backoff backoff(kFirstRestartDelay, kLongestRestartDelay);
  while (true) {
    if (!co_await start()) {
      co_await sleep_for(backoff.next());
      continue;
    }
    const Time started_at = loop.now();
    const Exit exit = co_await process_->wait();
    process_.reset();
    context_.changed();
    if (stopping_) {
      if (exit.outstayed_grace) log(log::Level::warning, "killed a process at the end of its grace period", {});
      log(log::Level::debug, "process stopped", {{"status", exit.text()}});
      co_return;
    }
    if (loop.now() - started_at >= kHealthyAfter) backoff.reset();
    const Duration delay = backoff.next();
    log(log::Level::warning, "process ended", {{"status", exit.text()}, {"restart_in", describe(delay)}});
    co_await sleep_for(delay);
  }
}

Task<bool> Container::start() {
  const auto permit = co_await context_.starting.acquire();
  co_await context_.host.turn_to_spawn();
  auto started = Process::start(context_.host, plan_.launch_for(replica_, port_), label_);
  if (!started) {
    const std::string& cause = started.error().message;
    if (std::exchange(context_.told_failures[plan_.name], cause) != cause) {
      log(log::Level::error, "cannot start the command", {{"command", plan_.program}, {"error", cause}});
    }
    co_return false;
  }
  process_ = std::move(*started);
  context_.told_failures.erase(plan_.name);
  context_.changed();
  log(log::Level::debug, "process started", {{"pid", process_->pid()}});
  co_return true;
}

void Container::log(log::Level level, std::string_view message, log::Fields details) const {
  Json fields =
      Json::object({{"object", context_.workload.id()}, {"kind", context_.workload.kind}, {"replica", label_}});
  for (const auto& [key, value] : details) fields.set(key, value);
  log::write(level, message, fields);
}

}  // namespace spate
