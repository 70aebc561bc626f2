// Works out which ports `spate run` listens on for the Services in its files. A port that a trigger names is always
// served. Any other is left alone if a worker may need its number.

#include "local/services/service_plan.h"

#include <algorithm>

#include "base/text.h"
#include "engine/telemetry/run_files.h"
#include "engine/triggers/configure.h"
#include "local/services/pod_ports.h"
#include "validate/gateway_rules.h"

namespace spate {
namespace {

bool selects(JsonView selector, const PodPlan& pod) {
  return std::ranges::all_of(selector.members(), [&](const auto& label) {
    return pod.written["metadata"]["labels"][label.first] == label.second;
  });
}

class Planner {
 public:
  Planner(const ServiceInputs& inputs, std::vector<FileProblem>& problems) : inputs_(inputs), problems_(problems) {
    for (const auto& [key, pod] : inputs.workloads)
      pods_.try_emplace(key, *pod, inputs.store.inherited_variable("PORT"));
  }

  ServicePlan plan(const ServicePlan& before) && {
    for (const ScaledObject& object : inputs_.scaled_objects) read_triggers(object);
    for (const Manifest& manifest : inputs_.manifests) {
      if (is_service(manifest.key)) add_service(manifest);
    }
    for (const auto& [key, use] : uses_) {
      if (!plan_.contains(key)) add_missing(key, use);
    }
    share_out_ports(before);
    for (const auto& [key, pod] : pods_) {
      const auto is_spare = [&](uint16_t number) {
        return !owners_.contains(number) && !another_may_bind(number, key);
      };
      set_ports(*inputs_.workloads.at(key), pod.assign(is_spare), inputs_.store);
    }
    return std::move(plan_);
  }

 private:
  // The trigger that names a Service.
  struct Use {
    const ScaledObject* object;
    const TriggerSpec* trigger;
  };

  void read_triggers(const ScaledObject& object) {
    for (const TriggerSpec& trigger : object.triggers) {
      if (traits_of(inputs_.catalog, trigger.type).reads == TriggerTraits::Reads::pod_endpoint)
        pods_.at(object.target).scrape(std::string(metadata_value(trigger, "port")));
      if (const std::string name = routed_service(inputs_.catalog, trigger); !name.empty())
        uses_.try_emplace({"v1", "Service", object.meta.ns, name}, Use{&object, &trigger});
    }
  }

  void add_service(const Manifest& manifest) {
    Problems already_reported;
    const LocalService written = parse_local_service(manifest.json, already_reported);
    PlannedService& service = plan_[manifest.key];
    const auto use = uses_.find(manifest.key);
    const bool is_named = use != uses_.end();
    if (is_named && written.has_no_address) service.error = warn(manifest.locate(*written.has_no_address));
    const JsonView selector = manifest.json["spec"]["selector"];
    std::vector<ObjectKey> selected;
    if (selector.members().empty()) {
      if (!is_named) return;
      selected.push_back(use->second.object->target);
    } else {
      for (const auto& [key, pod] : inputs_.workloads) {
        if (key.ns == manifest.key.ns && selects(selector, *pod)) selected.push_back(key);
      }
    }
    std::string obstacle;
    if (selected.empty() && !written.ports.empty()) {
      obstacle = warn(manifest.locate({"spec.selector", "matches no workload that runs, so the Service does not listen",
                                       "give it labels that a workload has in spec.template.metadata.labels"}));
    }
    for (const LocalService::Port& each : written.ports) {
      PlannedPort& port = service.ports.emplace_back(PlannedPort{.name = each.name,
                                                                 .number = each.number,
                                                                 .place = manifest.locate({each.field + ".port"}),
                                                                 .obstacle = obstacle});
      port.wakes = is_named && port.is_among(split(metadata_value(*use->second.trigger, "ports"), ','));
      find_targets(manifest, each, selected, port);
    }
  }

  // As on a cluster, a workload that lacks a named port is left out.
  void find_targets(const Manifest& manifest, const LocalService::Port& written, const std::vector<ObjectKey>& selected,
                    PlannedPort& port) {
    std::string cause;
    for (const ObjectKey& key : selected) {
      PodPorts& pod = pods_.at(key);
      const Result<uint16_t> number = pod.resolve(written.target);
      if (!number) {
        cause = key.text() + " " + number.error().message;
        continue;
      }
      port.targets[key] = *number;
      port.worker_may_bind = port.worker_may_bind || pod.is_scraped();
      pod.mention(*number);
    }
    if (!port.targets.empty() || cause.empty()) return;
    port.obstacle = warn(manifest.locate(
        {written.field + ".targetPort", cause, "name one of the `ports` of a container that has a command"}));
  }

  void add_missing(const ObjectKey& key, const Use& use) {
    const ObjectMeta& owner = use.object->meta;
    const auto manifest = std::ranges::find(
        inputs_.manifests, ObjectKey{std::string(kKedaApiVersion), owner.kind, owner.ns, owner.name}, &Manifest::key);
    std::vector<std::string> names;
    for (const Manifest& other : inputs_.manifests) {
      if (is_service(other.key) && other.key.ns == key.ns) names.push_back(other.key.name);
    }
    Problem problem{routed_service_field(*use.trigger), key.text() + " is not in the files",
                    suggest(key.name, names, "add it, or name its file on the command line too")};
    if (std::ranges::count(inputs_.refused, key, &Manifest::key) > 0)
      problem = {problem.field, key.text() + " has errors", "mend those first"};
    // The trigger's error is shown beside its object, so it does not name that again.
    FileProblem found = manifest->locate(std::move(problem));
    warn(found);
    found.object.clear();
    plan_[key].error = on_one_line(found);
  }

  // Gives each number to one port: to one that a trigger names, and then to the one that had it before.
  void share_out_ports(const ServicePlan& before) {
    std::set<std::pair<std::string, uint16_t>> served_before;
    for (const auto& [key, service] : before) {
      for (const PlannedPort& port : service.ports) {
        if (port.obstacle.empty()) served_before.emplace(port.place.object, port.number);
      }
    }
    std::multimap<std::pair<bool, bool>, PlannedPort*> by_rank;
    for (auto& [key, service] : plan_) {
      for (PlannedPort& port : service.ports) {
        const bool is_new = !served_before.contains({port.place.object, port.number});
        if (port.obstacle.empty()) by_rank.emplace(std::pair(!port.wakes, is_new), &port);
      }
    }
    for (const auto& [rank, port] : by_rank) {
      if (auto conflict = conflict_of(*port)) {
        FileProblem found = port->place;
        found.problem.cause =
            fmt::format("the Service does not listen on {}, because {}", port->number, conflict->cause);
        found.problem.fix = std::move(conflict->fix);
        port->obstacle = warn(std::move(found));
        continue;
      }
      owners_[port->number] = port->place.object;
      for (const auto& [key, number] : port->targets) pods_.at(key).serve(number, port->wakes);
    }
  }

  std::optional<Problem> conflict_of(const PlannedPort& port) const {
    constexpr auto kFix = "give it another port, and keep its targetPort";
    if (const auto owner = owners_.find(port.number); owner != owners_.end())
      return Problem{.cause = owner->second + " has that port", .fix = kFix};
    if (port.wakes) return std::nullopt;
    for (const auto& [key, pod] : pods_) {
      if (!pod.may_bind(port.number)) continue;
      const auto target = port.targets.find(key);
      if (target == port.targets.end() || target->second != port.number)
        return Problem{.cause = key.text() + " may listen there", .fix = kFix};
      if (pod.is_fixed(port.number)) {
        return Problem{.cause = fmt::format("PORT is set for {}, which then listens there itself", key.text()),
                       .fix = "to spread connections over replicas, leave PORT unset"};
      }
    }
    return std::nullopt;
  }

  bool another_may_bind(uint16_t number, const ObjectKey& workload) const {
    return std::ranges::any_of(
        pods_, [&](const auto& entry) { return entry.first != workload && entry.second.may_bind(number); });
  }

  // Reports a warning, and returns its text.
  std::string warn(FileProblem found) {
    found.problem.severity = Severity::warning;
    return on_one_line(problems_.emplace_back(std::move(found)));
  }

  const ServiceInputs& inputs_;
  std::vector<FileProblem>& problems_;
  std::map<ObjectKey, PodPorts> pods_;
  std::map<ObjectKey, Use> uses_;
  std::map<uint16_t, std::string> owners_;  // The Service that listens on each number.
  ServicePlan plan_;
};

}  // namespace

bool PlannedPort::is_among(const std::vector<std::string>& wanted) const {
  return wanted.empty() || std::ranges::any_of(wanted, [&](const std::string& word) {
           return word == name || word == std::to_string(number);
         });
}

ServicePlan plan_services(const ServiceInputs& inputs, const ServicePlan& before, std::vector<FileProblem>& problems) {
  return Planner(inputs, problems).plan(before);
}

std::string on_one_line(const FileProblem& found) {
  const Problem& problem = found.problem;
  return RunFiles::Mistake{printable(found.file, 1000), found.line, found.object,
                           Problem{problem.field, problem.cause}.text(), problem.fix}
      .text();
}

}  // namespace spate
