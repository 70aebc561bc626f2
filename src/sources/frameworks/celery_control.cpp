#include "sources/frameworks/celery_control.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"

namespace spate::frameworks::celery {
namespace {

// Another worker could not take over such a task in time.
constexpr Duration kNearEta = 30s;

HeldTask parse_task(JsonView request, JsonView eta = {}) {
  return {.id = request["id"].string(),
          .routing_key = request["delivery_info"]["routing_key"].string(),
          .pid = request["worker_pid"].integer().value_or(0),
          .started_at = request["time_start"].number().transform(from_unix_seconds),
          .eta = parse_eta(eta.text())};
}

std::vector<int64_t> parse_pids(JsonView stats) {
  std::vector<int64_t> pids{stats["pid"].integer().value_or(0)};
  for (const JsonView pid : stats["pool"]["processes"].items()) pids.push_back(pid.integer().value_or(0));
  return pids;
}

// Whether the worker with these pids may hold the task. Only a running task names a process.
bool may_hold(const Node& node, const std::vector<int64_t>& pids, const HeldTask& task) {
  const auto runs_it = [&](const std::vector<int64_t>& worker) { return std::ranges::count(worker, task.pid) > 0; };
  return runs_it(pids) || std::ranges::none_of(node.workers, runs_it);
}

Worker describe_worker(const std::string& name, const Node& node, const std::vector<int64_t>& pids, WallTime now) {
  Worker worker{.name = name, .host = name.substr(name.find('@') + 1), .pid = pids.front()};
  for (const HeldTask& task : node.tasks) {
    if (task.eta > now + kNearEta || !may_hold(node, pids, task)) continue;
    worker.busy = true;
    worker.busy_for = std::max(worker.busy_for.value_or(0s), now - task.started_at.value_or(now));
  }
  return worker;
}

}  // namespace

std::string encode_question(std::string_view method, std::string_view ticket, std::string_view exchange,
                            std::string_view routing_key) {
  // With `safe`, an answer holds a short description of each task's arguments in place of the arguments.
  const Json arguments = method == "active" ? Json::object({{"safe", true}}) : Json::object();
  return Json::object({{"method", method},
                       {"arguments", arguments},
                       {"ticket", ticket},
                       {"reply_to", Json::object({{"exchange", exchange}, {"routing_key", routing_key}})}})
      .dump();
}

std::optional<WallTime> parse_eta(std::string_view text) {
  // Applications write a far year for "never".
  if (parse_integer(text.substr(0, 4)) >= 2100) return from_unix_seconds(1e10);
  return parse_rfc3339(text).or_else([&] { return parse_rfc3339(std::string(text) + "Z"); });
}

bool Node::takes(const QueueSelector& selector) const {
  return std::ranges::any_of(queues, [&](const auto& queue) { return selector.matches(queue.first); });
}

bool Node::took_from(const QueueSelector& selector, const HeldTask& task) const {
  if (queues.contains(task.routing_key)) return selector.matches(task.routing_key);
  for (const auto& [queue, routing_key] : queues) {
    if (routing_key == task.routing_key) return selector.matches(queue);
  }
  // A topic exchange matches routing keys by pattern, so the task may come from any of the node's queues.
  return takes(selector);
}

void Answers::add(std::string_view method, std::string_view body) {
  if (method == kLastQuestion) ++answered;
  const Json answer = Json::parse(body).value_or(Json());
  if (!answer.is_object()) unreadable = true;
  for (const auto& [name, value] : answer.members()) {
    if (!value["error"].is_null()) unreadable = true;
    Node& node = nodes[std::string(name)];
    if (method == kLastQuestion) node.workers.push_back(parse_pids(value));
    for (const JsonView item : value.items()) {
      if (method == "active_queues") {
        node.queues[item["name"].string()] = item["routing_key"].string();
      } else {
        node.tasks.push_back(method == "scheduled" ? parse_task(item["request"], item["eta"]) : parse_task(item));
      }
    }
  }
}

std::vector<const HeldTask*> Answers::tasks(const QueueSelector& selector, WallTime due_by) const {
  std::vector<const HeldTask*> found;
  for (const auto& [name, node] : nodes) {
    for (const HeldTask& task : node.tasks) {
      if (task.eta <= due_by && node.took_from(selector, task)) found.push_back(&task);
    }
  }
  return found;
}

WorkerReport Answers::report(const QueueSelector& selector, WallTime now) const {
  WorkerReport report{.lists_idle_workers = true};
  for (const auto& [name, node] : nodes) {
    for (const auto& pids : node.workers) {
      report.workers.push_back(describe_worker(name, node, pids, now));
      report.workers.back().on_other_queues = !node.takes(selector);
    }
  }
  if (silent > 0 || vanished) report.workers.push_back({.busy = true});
  if (silent == 0 && std::ranges::all_of(report.workers, &Worker::on_other_queues))
    report.gap_if_running = "no worker of these queues answers Celery's remote control, which may be turned off";
  if (unreadable) report.gap = "Celery's workers do not answer in JSON, so their running tasks cannot be seen";
  return report;
}

}  // namespace spate::frameworks::celery
