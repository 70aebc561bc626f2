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
constexpr std::string_view kReplicaPort{"\0port\0", 6};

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
                             Problems& problems, bool own_port) {
  const Fields container(written, path, problems);
  ContainerPlan plan{.name = container["name"].string(),
                     .ns = ns,
                     .field = path,
                     .program = container["command"].at(0).string(),
                     .own_port = own_port};
  for (const char* key : {"command", "args", "env", "envFrom", "workingDir"}) plan.definition.set(key, written[key]);
  if (plan.program.empty()) container.error("command", "does not begin with a program", "name the program first");
  if (!container["workingDir"].is_null() && !container["workingDir"].is_string())
    container.error("workingDir", "must be text", "write one path, in quotes");
  plan.launch.working_dir = container["workingDir"].string();
  if (auto environment = environment_of(store, ns, written)) {
    plan.launch.environment = std::move(*environment);
    warn_of_unset_variables(container, plan.launch.environment, problems);
  } else {
    // The error's message already includes a fix.
    container.error(container["env"].is_null() ? "envFrom" : "env", environment.error().message, "");
  }
  if (own_port) {
    for (auto& [name, value] : plan.launch.environment) value = replace_all(std::move(value), "$(PORT)", kReplicaPort);
    plan.launch.environment["PORT"] = kReplicaPort;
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

Launch ContainerPlan::launch_for(const std::string& replica, uint16_t port) const {
  const auto fill_in = [&](std::string& text) {
    text = replace_all(replace_all(std::move(text), kReplicaName, replica), kReplicaPort, std::to_string(port));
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
                 Problems& problems, bool own_ports) {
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
      plan.containers.push_back(plan_container(store, ns, container, place, problems, own_ports));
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

std::shared_ptr<const ContainerPlan> with_current_values(std::shared_ptr<const ContainerPlan> plan,
                                                         ObjectStore& store) {
  Problems problems;
  Launch launch = plan_container(store, plan->ns, plan->definition, plan->field, problems, plan->own_port).launch;
  if (problems.has_errors() || launch == plan->launch) return plan;
  auto current = std::make_shared<ContainerPlan>(*plan);
  current->launch = std::move(launch);
  return current;
}

}  // namespace spate
