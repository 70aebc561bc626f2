// `spate advise` searches an object's settings for the cheapest that meet a wait on its own traffic, and prints the
// lines to change. This file gathers the manifests and the trace, from files or from a running spate.

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <system_error>
#include <utility>

#include "advise/report.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/record/trace.h"
#include "cli/simulation/model_flags.h"
#include "cli/simulation/running_object.h"
#include "cli/status/object_names.h"
#include "cli/text/output.h"
#include "sources/types/catalog.h"

namespace spate::commands {
namespace {

using namespace simulate;

// With fewer, the slowest 5% are not even one item.
constexpr double kFewestItems = 20;

bool is_path(const std::string& word) {
  std::error_code unreadable;
  return word == "-" || std::filesystem::exists(word, unreadable);
}

bool looks_like_manifest(const std::string& word) {
  return word == "-" || word.ends_with(".yaml") || word.ends_with(".yml") || word.ends_with(".json");
}

class Advise final : public Command {
 public:
  Advise() : Command("advise", "Find the cheapest settings that meet a wait on an object's own traffic") {}

  std::vector<Flag> flags() override {
    const std::vector<Flag> own{
        required({"NAME", "A running object, as for `spate explain`; or manifest files, with --load", &words_}),
        {"--wait", "95% of items are to start within this (default the object's spate.sh/target-wait)", &wait_},
        {"--load", "A CSV trace or a pattern, as for `spate simulate` (default the object's recorded traffic)", &load_},
        {"--chart", "Also write a self-contained HTML page to this file", &chart_},
        {"--pace",
         "The --pace of the spate that scales the object (default its own, or fast)",
         &pace_,
         {"fast", "keda"}}};
    return concat(concat(concat(own, query_.flags("json, html")), record_.flags()), model_.flags());
  }

  int run() override {
    const std::vector<std::string> formats{"json", "html"};
    if (const auto checked = check_flags(); !checked) return exit_with(checked);
    // A folder may have the name of the object that it holds, so it counts as files only with a trace.
    const bool names_files =
        std::ranges::any_of(words_, looks_like_manifest) || (!load_.empty() && std::ranges::all_of(words_, is_path));
    if (names_files) {
      if (!query_.output.empty() && std::ranges::count(formats, query_.output) == 0) {
        print_notice(fmt::format("spate: -o must be one of {}, got {}", join(formats, ", "), quote(query_.output)));
        return kUsageError;
      }
      if (const auto read = read_files(); !read) return exit_with(read);
    } else {
      const int code = with_status_query(query_, formats, [this](const StatusQuery& query) { return fetch(query); });
      // An interrupt leaves no object.
      if (code != 0 || !subject_) return std::max(code, 1);
    }
    return exit_with(answer(subject_.value()));
  }

 private:
  // Finds a mistyped flag before a long recording.
  Result<> check_flags() const {
    TRY(const auto wait, duration_flag("--wait", wait_));
    if (wait && (*wait < 100ms || *wait > 24h)) return fail("--wait must be from 100ms to 24h, got {}", quote(wait_));
    TRY_VOID(model_.experiment("", {}, {}));
    return {};
  }

  Result<> read_files() {
    if (load_.empty())
      return fail("a file needs its traffic: give a trace with --load, or name a running object instead of the file");
    RunningObject subject{.files = words_};
    for (const std::string& path : words_) {
      TRY(auto manifests, load_all_manifests(path));
      std::ranges::move(manifests, std::back_inserter(subject.manifests));
    }
    TRY(subject.object, choose_manifest(subject.manifests, join(words_, " "), model_.object_name, source_catalog()));
    subject_ = std::move(subject);
    return {};
  }

  Task<Result<>> fetch(const StatusQuery& query) {
    CO_TRY(const NamedObject named, co_await one_named(query, join(words_, "/"), !query_.cluster.ns.empty()));
    CO_TRY(RunningObject subject, co_await read_running_object(query, named.row));
    CO_TRY_VOID(wait_for(subject.object));
    if (load_.empty()) {
      CO_TRY(recorded_, co_await record_trace(query, named.row, record_));
    }
    subject_ = std::move(subject);
    co_return {};
  }

  Result<Duration> wait_for(const Manifest& object) const {
    TRY(const auto given, duration_flag("--wait", wait_));
    const Duration wait = given.value_or(spate::advise::duration_annotation(object, "spate.sh/target-wait"));
    if (wait > 0s) return wait;
    return fail("say how long an item may wait, as in --wait 30s; {} has no spate.sh/target-wait", object.key.text());
  }

  Result<Load> traffic() const {
    if (!load_.empty()) return read_load(load_, model_.trace.options);
    auto load = parse_trace(recorded_);
    if (!load) return fail("the recorded traffic cannot be used: line {}", load.error().message);
    return load;
  }

  // Advice from a guessed item time would be a guess, so it has to be given, measured or stated in the manifest.
  Result<Experiment> experiment_for(const Manifest& object, Duration wait) {
    TRY(Load load, traffic());
    if (load.items() < kFewestItems) {
      return fail("the trace has {} items, which is too few for advice; it needs {}, and is best a day long",
                  load.items(), kFewestItems);
    }
    const bool takes_annotation = model_.item_time.empty() && !load.recorded.item_time;
    if (takes_annotation) {
      const Duration stated = spate::advise::duration_annotation(object, "spate.sh/item-time");
      if (stated == 0s)
        return fail(
            "the trace does not say how long an item takes, and the advice depends on it; give it, as in --item-time "
            "2s");
      model_.item_time = spate::advise::write_duration(stated);
    }
    TRY(Experiment experiment, model_.experiment(load_.empty() ? "Recorded traffic" : load_, std::move(load), {}));
    if (experiment.load.item_time < 1ms) return fail("--item-time must be at least 1ms");
    if (takes_annotation) experiment.notes.emplace_back("The item time is the object's spate.sh/item-time");
    const Duration duration = experiment.load.length() + spate::advise::time_to_settle(experiment, wait);
    if (duration > Load::kLongest) return fail("the trace and its last items take over a year to simulate");
    experiment.duration = std::chrono::ceil<std::chrono::seconds>(duration);
    return experiment;
  }

  spate::advise::Origin origin_of(const RunningObject& subject, const spate::advise::Question& question) const {
    spate::advise::Origin origin{.warnings = subject.warnings};
    const Experiment& experiment = question.experiment;
    if (model_.start_time.empty() && !experiment.load.recorded.start_time) {
      origin.warnings.push_back(
          fmt::format("A pod's start time is assumed to be {}. Give the real one with --start-time.",
                      describe(experiment.workers.start_time)));
    }
    if (subject.files.empty()) {
      origin.kubectl = {"kubectl"};
      if (!query_.cluster.kubeconfig.empty()) origin.kubectl.push_back("--kubeconfig=" + query_.cluster.kubeconfig);
      if (!query_.cluster.context.empty()) origin.kubectl.push_back("--context=" + query_.cluster.context);
    } else if (!load_.empty() && subject.files == words_) {
      origin.simulate = simulate_command(question);
    }
    return origin;
  }

  std::vector<std::string> simulate_command(const spate::advise::Question& question) const {
    ModelFlags model = model_;
    model.runs = question.experiment.runs;
    std::vector<std::string> words{"spate", "simulate"};
    words.insert(words.end(), words_.begin(), words_.end());
    words.push_back("--load=" + load_);
    words.push_back("--duration=" + spate::advise::write_duration(question.experiment.duration.value()));
    if (question.inherits_kedas_pace()) words.emplace_back("--pace=keda");
    std::ranges::move(model.as_arguments(), std::back_inserter(words));
    return words;
  }

  Result<> answer(const RunningObject& subject) {
    log::configure({.level = log::Level::error});
    spate::advise::Question question{
        .catalog = source_catalog(), .object = subject.object, .manifests = subject.manifests};
    question.pace = pace_.empty() ? subject.pace : pace_ == "keda" ? Pace::keda : Pace::fast;
    TRY(question.wait, wait_for(subject.object));
    TRY(question.trigger, model_.trigger_overrides());
    TRY(question.grace, model_.grace_override());
    TRY(question.experiment, experiment_for(subject.object, question.wait));
    const auto on_slow = [](double seconds) {
      print_notice(fmt::format("This trace takes about {:.0f} min of CPU time to simulate.", seconds / 60));
    };
    TRY(const spate::advise::Advice advice, spate::advise::advise(question, on_slow));
    const spate::advise::Report report(question, advice, origin_of(subject, question));
    print_out(query_.output == "json"   ? as_data(to_json(report), "json")
              : query_.output == "html" ? to_html(report)
                                        : to_text(report));
    return chart_.empty() ? Result<>() : write_chart(chart_, to_html(report));
  }

  std::vector<std::string> words_;
  std::string wait_;
  std::string load_;
  std::string chart_;
  std::string pace_;
  QueryOptions query_;
  RecordOptions record_;
  // Real items vary, and settings that hold only for equal ones are no advice.
  ModelFlags model_{.item_spread = "0.5"};

  std::optional<RunningObject> subject_;
  std::string recorded_;
};

}  // namespace

void advise(Commands& all) { all.push_back(std::make_unique<Advise>()); }

}  // namespace spate::commands
