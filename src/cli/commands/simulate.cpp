// `spate simulate` plays a load against one or more manifests in virtual time, and prints the waits and the cost of
// each. This file turns the flags into an Experiment and prints the results.

#include <algorithm>
#include <cstdio>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "cli/setup/command.h"
#include "cli/simulation/model_flags.h"
#include "simulate/report.h"
#include "simulate/surroundings.h"
#include "sources/types/catalog.h"

namespace spate::commands {
namespace {

using namespace simulate;

constexpr size_t kMostVariants = 24;

// The object that one FILE argument names, and the manifests that go with it.
struct Subject {
  std::string path;
  Manifest object;
  std::vector<Manifest> manifests;
};

class Simulate final : public Command {
 public:
  Simulate() : Command("simulate", "Compare settings on a load in virtual time: waits, cost and a chart") {}
  std::vector<Flag> flags() override {
    return concat(
        {
            required({"FILE",
                      "Files, each with a ScaledObject or ScaledJob to compare, or with its workload or Schedules",
                      &paths_}),
            {"--load", "A CSV file of times and items, or one of " + join(pattern_names(), ", "), &load_},
            {"--set", "Add a variant with these changes, as in cooldownPeriod=60,listLength=20; repeatable",
             &settings_},
            {"--pace", "`both` adds a variant of each file at KEDA's pace", &pace_, {"both", "fast", "keda"}},
            {"--chart", "Also write a self-contained HTML page to this file", &chart_},
            {"-o,--output", "The output format", &output_, {"table", "json", "html"}},
            {"--timeline", "With `-o json`, add what the chart shows", &timeline_},
            {"--duration", "How long to simulate (default until all variants are at rest)", &duration_},
        },
        model_.flags());
  }

  int run() override {
    const Result<> done = simulate();
    if (!done) fmt::print(stderr, "{}\n", done.error().message);
    return done ? 0 : 1;
  }

 private:
  Result<> simulate() const {
    log::configure({.level = log::Level::error});
    TRY(const Experiment experiment, plan());
    const Comparison comparison = compare(experiment, source_catalog());
    if (!chart_.empty()) TRY_VOID(write_chart(chart_, to_html(experiment, comparison)));
    fmt::print("{}", output_ == "json"   ? to_json(experiment, comparison, timeline_).dump() + "\n"
                     : output_ == "html" ? to_html(experiment, comparison)
                                         : to_table(experiment, comparison));
    return {};
  }

  Result<Experiment> plan() const {
    if (timeline_ && output_ != "json") return fail("--timeline needs -o json");
    TRY(const std::vector<Subject> subjects, read_subjects());
    if (subjects.size() * (settings_.size() + 2) > kMostVariants)
      return fail("at most {} variants can be compared at once", kMostVariants);
    TRY(const auto duration, duration_flag("--duration", duration_));
    TRY(Load load, read_load(load_, model_.trace.options));
    TRY(Experiment experiment, model_.experiment(load_, std::move(load), duration));
    for (const Subject& subject : subjects) TRY_VOID(add_variants(subject, subjects.size() > 1, experiment));
    return experiment;
  }

  // A path with no ScaledObject or ScaledJob only adds its manifests to those of the others.
  Result<std::vector<Subject>> read_subjects() const {
    std::vector<Subject> subjects;
    std::vector<Manifest> shared;
    for (const auto& path : paths_) {
      TRY(std::vector<Manifest> manifests, load_all_manifests(path));
      const bool is_last_chance = subjects.empty() && &path == &paths_.back();
      if (!is_last_chance && !manifests.empty() && std::ranges::none_of(manifests, is_scaled)) {
        shared.insert(shared.end(), manifests.begin(), manifests.end());
        continue;
      }
      TRY(Manifest object, choose_manifest(manifests, path, model_.object_name, source_catalog()));
      subjects.push_back({path, std::move(object), std::move(manifests)});
    }
    for (Subject& subject : subjects) subject.manifests.insert(subject.manifests.end(), shared.begin(), shared.end());
    return subjects;
  }

  Result<> add_variants(const Subject& subject, bool names_path, Experiment& experiment) const {
    TRY(const TriggerOverrides choices, model_.trigger_overrides());
    TRY(const auto grace, model_.grace_override());
    const auto add = [&](const std::string& settings, std::optional<Pace> pace, const std::string& label) -> Result<> {
      auto variant = make_variant(subject.object, settings, pace, choices, source_catalog());
      if (!variant)
        return fail("{}: {}", printable(settings.empty() ? subject.path : "--set " + settings),
                    variant.error().message);
      add_surroundings(*variant, subject.manifests, experiment.load, grace);
      std::vector<std::string> parts{names_path ? subject.path : "", label};
      std::erase(parts, "");
      variant->label = parts.empty() ? "as written" : join(parts, ", ");
      experiment.variants.push_back(std::move(*variant));
      return {};
    };
    const auto pace = pace_ == "both" ? std::nullopt : std::optional(pace_ == "keda" ? Pace::keda : Pace::fast);
    TRY_VOID(add("", pace, ""));
    for (const auto& settings : settings_) TRY_VOID(add(settings, pace, settings));
    if (!pace) TRY_VOID(add("", Pace::keda, "--pace=keda"));
    return {};
  }

  std::vector<std::string> paths_;
  std::string load_ = "burst";
  std::vector<std::string> settings_;
  std::string pace_ = "both";
  std::string chart_;
  std::string output_ = "table";
  bool timeline_ = false;
  std::string duration_;
  ModelFlags model_;
};

}  // namespace

void simulate(Commands& all) { all.push_back(std::make_unique<Simulate>()); }

}  // namespace spate::commands
