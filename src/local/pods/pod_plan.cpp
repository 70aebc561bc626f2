// Translates a pod template into the local processes that `spate run` starts for each replica.

#include "local/pods/pod_plan.h"

#include <algorithm>

#include "base/concurrency.h"
#include "base/text.h"
#include "engine/credentials/environment.h"

namespace spate {
namespace {

// Placeholders that cannot clash with the user's text, because no real argument or variable can hold a NUL.
constexpr std::string_view kReplicaName{"\0replica\0", 9};
std::string port_placeholder(uint16_t number) { return fmt::format("{0}port {1}{0}", '\0', number); }

// Returns the container with the variables of its ports first in `env`, so that the other values can refer to them.
Json with_port_variables(JsonView container, const ContainerPorts& ports) {
  Json env = Json::array();
  for (const auto& [name, number] : ports.variables)
    env.push(Json::object({{"name", name}, {"value", port_placeholder(number)}}));
  for (const JsonView& variable : container["env"].items()) {
    if (!ports.variables.contains(variable["name"].string())) env.push(variable);
  }
  Json changed = container;
  changed.set("env", std::move(env));
  return changed;
}

std::vector<ContainerPlan::DeclaredPort> declared_ports(JsonView container) {
  std::vector<ContainerPlan::DeclaredPort> ports;
  for (const JsonView& port : container["ports"].items()) {
    const int64_t number = port["containerPort"].integer().value_or(0);
    if (port["protocol"].text("TCP") == "TCP" && number >= 1 && number <= UINT16_MAX)
      ports.push_back({port["name"].string(), static_cast<uint16_t>(number)});
  }
  return ports;
}

// Resolves `env` and `envFrom`. The store never waits, so one turn of a private loop finishes the coroutine.
Result<TextMap> environment_of(ObjectStore& store, const std::string& ns, JsonView container) {
  Dependencies unused{.changed = [] {}};
  const TextMap fields{{"metadata.name", std::string(kReplicaName)}, {"metadata.namespace", ns}};
  std::optional<Result<TextMap>> environment;
  VirtualLoop loop;
  const Running running(loop, detail::store(container_environment(store, ns, container, unused, fields), environment));
  loop.advance();
  return std::move(*environment);
}

void warn_of_unset_variables(const Fields& container, const TextMap& environment, Problems& problems) {
  for (size_t index = 0; const JsonView& variable : container["env"].items()) {
    const std::string path = fmt::format("{}[{}].valueFrom", container.path("env"), index++);
    const JsonView from = variable["valueFrom"];
    if (from["fieldRef"].is_null() && from["resourceFieldRef"].is_null()) continue;
    if (environment.contains(variable["name"].string())) continue;
    problems.warning(path, "has no value outside a cluster, so " + quote(variable["name"].text()) + " is not set",
                     "give it a value, or set it in spate's own environment");
  }
}

ContainerPlan plan_container(ObjectStore& store, const std::string& ns, JsonView written, const std::string& path,
                             Problems& problems, const ContainerPorts& ports = {}) {
  const Fields container(written, path, problems);
  ContainerPlan plan{.name = container["name"].string(),
                     .ns = ns,
                     .field = path,
                     .program = container["command"].at(0).string(),
                     .declared_ports = declared_ports(written),
                     .ports = ports};
  for (const char* key : {"command", "args", "env", "envFrom", "workingDir"}) plan.definition.set(key, written[key]);
  if (plan.program.empty()) container.error("command", "does not begin with a program", "name the program first");
  if (!container["workingDir"].is_null() && !container["workingDir"].is_string())
    container.error("workingDir", "must be text", "write one path, in quotes");
  plan.launch.working_dir = container["workingDir"].string();
  if (auto environment = environment_of(store, ns, with_port_variables(written, ports))) {
    plan.launch.environment = std::move(*environment);
    warn_of_unset_variables(container, plan.launch.environment, problems);
  } else {
    // The error's message already includes a fix.
    container.error(container["env"].is_null() ? "envFrom" : "env", environment.error().message, "");
  }
  // The values from Secrets and ConfigMaps may refer to the ports too.
  for (const auto& [variable, number] : ports.variables) {
    for (auto& [name, value] : plan.launch.environment)
      value = replace_all(std::move(value), "$(" + variable + ")", port_placeholder(number));
  }
  const auto look_up = [&](const std::string& name) -> std::optional<std::string> {
    const auto own = plan.launch.environment.find(name);
    return own != plan.launch.environment.end() ? own->second : store.inherited_variable(name);
  };
  for (const char* key : {"command", "args"}) {
    if (!container[key].is_null() && !container[key].is_array()) {
      container.error(key, "must be a list", "write each word by itself, as in [python3, worker.py]");
    }
    for (size_t index = 0; const JsonView& word : container[key].items()) {
      if (!word.is_string()) container.error(fmt::format("{}[{}]", key, index), "must be text", "put it in quotes");
      plan.launch.argv.push_back(expand_variables(word.text(), look_up));
      ++index;
    }
  }
  if (!container["volumeMounts"].items().empty()) {
    problems.warning(container.path("volumeMounts"), "is ignored: a local process sees this machine's files",
                     "put the files where the worker looks for them");
  }
  for (const char* hook : {"postStart", "preStop"}) {
    if (container["lifecycle"][hook].is_null()) continue;
    problems.warning(container.child("lifecycle").path(hook), "is not run for a local process",
                     "do its work in the command, which gets SIGTERM when it is to stop");
  }
  return plan;
}

bool has_command(JsonView container) {
  const JsonView command = container["command"];
  return command.is_array() ? !command.items().empty() : !command.is_null();
}

}  // namespace

Launch ContainerPlan::launch_for(const std::string& replica, const PortMap& own_ports) const {
  const auto fill_in = [&](std::string& text) {
    text = replace_all(std::move(text), kReplicaName, replica);
    for (const auto& [number, own] : own_ports)
      text = replace_all(std::move(text), port_placeholder(number), std::to_string(own));
  };
  Launch named = launch;
  for (auto& word : named.argv) fill_in(word);
  for (auto& [variable, value] : named.environment) fill_in(value);
  return named;
}

std::string PodPlan::label_for(const ContainerPlan& container, const std::string& pod) const {
  return (container.ns == "default" ? "" : container.ns + ".") + pod +
         (containers.size() > 1 ? "/" + container.name : "");
}

void require_unquoted_integer(const Fields& spec, std::string_view key) {
  if (!spec[key].is_null() && !spec[key].integer())
    spec.error(key, "must be a whole number", fmt::format("write it with no quotes, as in {}: 2", key));
}

PodPlan plan_pod(ObjectStore& store, const std::string& ns, JsonView pod_template, const std::string& path,
                 Problems& problems) {
  constexpr auto kAddCommand = "add the program to run on this machine, as in command: [python3, worker.py]";
  const Fields spec(pod_template["spec"], path + ".spec", problems);
  PodPlan plan{.written = pod_template};
  require_unquoted_integer(spec, "terminationGracePeriodSeconds");
  plan.grace = spec.seconds("terminationGracePeriodSeconds").value_or(plan.grace);
  const std::vector<JsonView> containers = spec["containers"].items();
  if (std::ranges::none_of(containers, has_command)) {
    spec.error(containers.empty() ? "containers" : "containers[0].command",
               "no container has a command, and spate run does not use images", kAddCommand);
    return plan;
  }
  for (size_t index = 0; const JsonView& container : containers) {
    const std::string place = fmt::format("{}[{}]", spec.path("containers"), index++);
    if (has_command(container)) {
      plan.containers.push_back(plan_container(store, ns, container, place, problems));
    } else {
      problems.warning(place, quote(container["name"].text()) + " has no command, so it is not run", kAddCommand);
    }
  }
  if (!spec["initContainers"].items().empty()) {
    problems.warning(spec.path("initContainers"), "are not run for local processes",
                     "do their work before spate starts, or at the start of the command");
  }
  return plan;
}

void set_ports(PodPlan& plan, std::vector<ContainerPorts> ports, ObjectStore& store) {
  for (size_t index = 0; ContainerPlan & container : plan.containers) {
    ContainerPorts& wanted = ports[index++];
    if (wanted.variables != container.ports.variables) {
      Problems problems;
      Launch launch =
          plan_container(store, container.ns, container.definition, container.field, problems, wanted).launch;
      // Only the last good version of a workload can fail here, if a Secret has gone since. It stays as it is.
      if (problems.has_errors()) continue;
      container.launch = std::move(launch);
    }
    container.ports = std::move(wanted);
  }
}

std::shared_ptr<const ContainerPlan> with_current_values(std::shared_ptr<const ContainerPlan> plan,
                                                         ObjectStore& store) {
  Problems problems;
  Launch launch = plan_container(store, plan->ns, plan->definition, plan->field, problems, plan->ports).launch;
  if (problems.has_errors() || launch == plan->launch) return plan;
  auto current = std::make_shared<ContainerPlan>(*plan);
  current->launch = std::move(launch);
  return current;
}

}  // namespace spate
