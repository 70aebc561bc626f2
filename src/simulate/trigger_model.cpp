// Models how a manifest's trigger would measure the queue of `spate simulate`.

#include "simulate/trigger_model.h"

#include <algorithm>

#include "base/text.h"

namespace spate::simulate {
namespace {

using Counts = TriggerModel::Counts;

std::optional<double> number_in(const Param& param) {
  return std::visit(
      []<class Slot>(Slot slot) -> std::optional<double> {
        if constexpr (std::is_same_v<Slot, double*> || std::is_same_v<Slot, int64_t*> ||
                      std::is_same_v<Slot, std::optional<double>*> || std::is_same_v<Slot, std::optional<int64_t>*>) {
          return *slot;
        } else if constexpr (std::is_same_v<Slot, bool*>) {
          return *slot ? 1 : 0;
        } else {
          return std::nullopt;
        }
      },
      param.slot);
}

const Param* find_param(const Params& params, std::string_view name) {
  for (const Param& param : params.declared()) {
    if (equal_ignoring_case(param.names.front(), name)) return &param;
  }
  return nullptr;
}

void take_target(const Param* param, const TriggerSpec& trigger, TriggerModel& model) {
  model.target = param != nullptr ? number_in(*param) : std::nullopt;
  model.target_parameter.clear();
  if (!model.target) return;
  const auto written = std::ranges::find_if(param->names, [&](auto& name) { return trigger.metadata.contains(name); });
  model.target_parameter = written != param->names.end() ? *written : param->names.front();
}

// Finds the activation threshold and the target. The target is the parameter of the matching name, as `listLength`
// matches `activationListLength`, or else the parameter declared just before the threshold.
void find_thresholds(const Params& params, const TriggerSpec& trigger, TriggerModel& model) {
  constexpr std::string_view kActivation = "activation";
  const Param* previous = nullptr;
  for (const Param& param : params.declared()) {
    if (const std::string& name = param.names.front(); name.starts_with(kActivation) && previous != nullptr) {
      model.activation = number_in(param).value_or(0);
      take_target(find_param(params, name.substr(kActivation.size())), trigger, model);
      if (!model.target) take_target(previous, trigger, model);
      return;
    }
    previous = &param;
  }
}

}  // namespace

TriggerModel model_trigger(const SourceCatalog& catalog, const TriggerSpec& trigger) {
  const SourceType& type = *std::ranges::find(catalog, trigger.type, &SourceType::name);
  const auto source = type.make();
  const TriggerInputs unknown{.environment_known = false, .authentication_known = !trigger.authentication};
  Params params(trigger.in_formula);
  source->declare(params);
  params.read(trigger.metadata, unknown, "");
  if (!params.problems().has_errors()) source->check(params);

  TriggerModel model{.type = type.name, .traits = type.traits, .interval = source->interval().value_or(type.interval)};
  for (const Param& param : params.declared())
    model.parameters.insert(model.parameters.end(), param.names.begin(), param.names.end());
  find_thresholds(params, trigger, model);
  source->refine(model.traits);
  if (!model.traits.target_parameter.empty())
    take_target(find_param(params, model.traits.target_parameter), trigger, model);
  // This type has no activation threshold by which to find its target.
  if (model.traits.reads == TriggerTraits::Reads::gateway)
    take_target(find_param(params, "targetConnections"), trigger, model);
  const auto query = trigger.metadata.find("query");
  if (query != trigger.metadata.end() && to_lower(query->second).contains("rate(")) model.traits.counts = Counts::rate;
  if (!(model.target > 0) || trigger.in_formula) model.target_parameter.clear();
  if (!(model.target > 0)) model.target = trigger.in_formula ? std::optional(1.0) : std::nullopt;
  return model;
}

}  // namespace spate::simulate
