// Writes the sentences in which `spate explain` and the dashboard say why an object has its present size.

#include "observe/explanation.h"

#include <algorithm>

#include "base/text.h"
#include "engine/scaled_object/status.h"
#include "engine/telemetry/decision_recorder.h"
#include "engine/telemetry/health_text.h"
#include "observe/health_explanation.h"
#include "observe/wait_explanation.h"

namespace spate {
namespace {

// Two timers that end this close together are described as one.
constexpr Duration kSameMoment = 1s;

// Writes the Explanation of one snapshot. A function that returns a sentence returns "" if it has nothing to say. Only
// a ScaledObject can be in some states, so the code for those states uses `snapshot_.object` without a check.
class Explainer {
 public:
  Explainer(const Snapshot& snapshot, Time now)
      : snapshot_(snapshot), decision_(snapshot.decision != nullptr ? *snapshot.decision : Decision()), now_(now) {}

  Explanation explain() const {
    Explanation explanation{.summary = summary(), .wait = explain_wait(snapshot_), .next = {next(), cooldown()}};
    if (snapshot_.decision != nullptr) {
      explanation.why.push_back(fmt::format("Decided on {} {} ago: {}.", count(decision_.replicas),
                                            duration_text(now_ - snapshot_.recorder.decided_at()), decision_.reason));
    }
    explanation.why.insert(explanation.why.end(), {busy_workers(), unseen_workers(), formula(), pending_pods(),
                                                   one_way_pause(), bounds(), scheduled_bounds()});
    std::erase(explanation.why, "");
    std::erase(explanation.next, "");
    return explanation;
  }

 private:
  // A count with its noun: "1 replica", "3 Jobs".
  std::string count(int number) const { return count_workers(number, snapshot_.job != nullptr); }
  std::string size() const { return snapshot_.replicas ? count(*snapshot_.replicas) : "its size"; }
  int wanted() const { return decision_.wanted.value_or(decision_.replicas); }
  bool wants_more() const { return wanted() > snapshot_.replicas; }
  int inactive_replicas() const { return snapshot_.object->idle_replicas.value_or(snapshot_.object->min_replicas); }
  std::string when(Time time) const {
    return time == kNever || time <= now_ ? "Soon" : "In " + duration_text(time - now_);
  }
  bool has_any_reading() const {
    return std::ranges::any_of(snapshot_.samples(), [](const Sample& sample) { return sample.reading.has_value(); });
  }

  std::string summary() const {
    switch (snapshot_.state) {
      case State::starting: return "Starting: the target or a trigger has not been read yet.";
      case State::standby: return fmt::format("This spate is standing by, and scales nothing: {}.", snapshot_.cause);
      case State::frozen: return fmt::format("Held at {}: {}.", size(), snapshot_.cause);
      case State::invalid: return fmt::format("Not scaling, because the manifest is wrong: {}.", snapshot_.cause);
      case State::no_target:
      case State::conflict:
      case State::write_failed: return fmt::format("Not scaling: {}.", snapshot_.cause);
      case State::paused: return fmt::format("Held at {}, because it is {}.", size(), pause().description);
      case State::blind:
        return fmt::format("{} {}, because a trigger cannot be read{}.",
                           has_any_reading() ? "Not going below" : "Held at", size(),
                           snapshot_.cause.empty() ? " in full" : ": " + snapshot_.cause);
      case State::fallback: return fmt::format("At {} under fallback, because a trigger keeps failing.", size());
      case State::scheduled: return fmt::format("Held at {} by a Schedule: {}.", size(), decision_.reason);
      case State::capped: return fmt::format("Held at {}: {}.", size(), decision_.reason);
      case State::at_maximum:
        if (snapshot_.job != nullptr) return fmt::format("At {}, the most that maxReplicaCount allows.", size());
        return fmt::format("At {}, the most that maxReplicaCount allows; the load asks for {}.", size(), wanted());
      case State::missing_target:
        return fmt::format("At {}, and missing the wait target: {}.", size(), obstacle_cause(*snapshot_.wait));
      case State::scaling: return fmt::format("Scaling from {} to {}.", size(), decision_.replicas);
      case State::rate_limited: return fmt::format("At {}, moving towards {} in steps.", size(), wanted());
      case State::awaiting_hpa:
        return fmt::format("At {} until the HPA's cycle; the load asks for {}.", size(), wanted());
      case State::pending:
        return fmt::format("At {} as asked, but {} of them {} not {}.", size(), *snapshot_.replicas - snapshot_.ready,
                           *snapshot_.replicas - snapshot_.ready == 1 ? "is" : "are",
                           snapshot_.job != nullptr ? "running" : "ready");
      case State::stabilizing:
        return fmt::format("Held at {} by the scale-{} stabilization window of {}; the load asks for {}.", size(),
                           wants_more() ? "up" : "down", duration_text(window()), wanted());
      case State::busy: return fmt::format("Held at {}, because scaling in would remove busy replicas.", size());
      case State::cooling_down:
        return fmt::format("At {}, cooling down: no trigger is active, but the cooldown has not passed.", size());
      case State::below_activation: return fmt::format("At {}, because {}.", size(), below_activation());
      case State::idle: return fmt::format("At {}, because no trigger is active: there is no work.", size());
      case State::at_minimum: return fmt::format("At {}, the least that {}.", size(), minimum());
      case State::steady: return fmt::format("At {}{}.", size(), fit());
      case State::edit_refused:
      case State::failing:
      case State::killed:
      case State::gateway_error:
      case State::draining: break;  // `explain_health` tells of these.
    }
    return {};
  }

  std::string next() const {
    switch (snapshot_.state) {
      case State::starting: return "It decides as soon as the target and the triggers have answered.";
      case State::standby: return "This process takes over once that ends.";
      case State::frozen: return "Scaling resumes once an administrator releases the brake: see `spate brake --help`.";
      case State::invalid:
        return "Scaling resumes as soon as the manifest is fixed. `spate check FILE` checks it offline.";
      case State::no_target:
      case State::conflict: return "Scaling resumes by itself once the cause is fixed.";
      case State::write_failed: return "It keeps trying.";
      case State::paused:
        return fmt::format("Scaling resumes when the annotation autoscaling.keda.sh/paused{} is removed.",
                           pause().annotation_suffix);
      case State::blind:
        return "A failed reading never counts as idle: nothing is scaled in, and windows and cooldown stand still, "
               "until every trigger can be read.";
      case State::fallback: return "It follows the load again as soon as the trigger can be read.";
      case State::scheduled:
        return "It follows the load again when the Schedule's hold ends: see `spate schedule list`.";
      case State::capped: return "More are added as the cluster's cap on replicas per minute allows.";
      case State::at_maximum: return "It grows no further unless spec.maxReplicaCount is raised.";
      case State::missing_target: return obstacle_fix(*snapshot_.wait);
      case State::scaling: return "The change is under way.";
      case State::rate_limited:
        return decision_.review_at == kNever && decision_.why == Why::rate_limit
                   ? "The policies in `behavior` allow no further step."
                   : when(decision_.review_at) + " the next step is considered.";
      case State::awaiting_hpa:
        return snapshot_.through_hpa ? "The HPA sets the count, after its own windows: see `kubectl describe hpa`."
                                     : when(decision_.review_at) + " the next cycle decides.";
      case State::stabilizing:
        return fmt::format("{} the window moves on, and the count may {} towards {}.", when(decision_.review_at),
                           wants_more() ? "rise" : "fall", bounded(wanted()));
      case State::busy: return end_of_hold();
      case State::cooling_down: return {};
      case State::below_activation:
        return "It wakes once the reading is above that. Lower the threshold to wake sooner.";
      case State::idle: return "It wakes as soon as a trigger is active.";
      case State::pending:
      case State::at_minimum:
      case State::steady:
        if (has_spare_replicas()) return end_of_spare_replicas();
        if (sizes_for_wait(snapshot_) && snapshot_.wait->waiting > 0 && snapshot_.wait->load > decision_.replicas)
          return "The backlog grows, and replicas are added before it outgrows the wait target.";
        if (snapshot_.job != nullptr) return next_jobs();
        return snapshot_.health != nullptr ? "The count stays until the load changes."
                                           : "Nothing changes until the load does.";
      case State::edit_refused:
      case State::failing:
      case State::killed:
      case State::gateway_error:
      case State::draining: break;
    }
    return {};
  }

  // Whether the count is the wait target's, and includes replicas that it no longer needs.
  bool has_spare_replicas() const {
    const WaitReport* wait = snapshot_.wait;
    return wait != nullptr && decision_.why != Why::between_cycles && wait->replicas == snapshot_.replicas &&
           wait->replicas > std::max(replicas_in_use(*wait), decision_.bounds.rest);
  }
  std::string end_of_spare_replicas() const {
    return fmt::format("It scales in once fewer replicas have been ample for about {}{}.",
                       estimate_text(snapshot_.wait->keeps_idle_for),
                       snapshot_.object->behavior.down ? ", and then as behavior.scaleDown allows" : "");
  }
  // How a steady count relates to the load.
  std::string fit() const {
    const WaitReport* wait = snapshot_.wait;
    if (has_spare_replicas()) return fmt::format(" for now, though the wait target needs {}", replicas_in_use(*wait));
    const bool is_reserve = wait != nullptr && wait->reserve > wait->needed && wait->reserve == snapshot_.replicas;
    return is_reserve ? ", ready for the recent peak load" : ", which matches the load";
  }
  // A wait target that lets spare replicas go early replaces a cooldown that the manifest leaves unset.
  bool has_cooldown() const {
    return !releases_early(snapshot_) || snapshot_.object->sets_cooldown || snapshot_.state == State::cooling_down;
  }
  // It replaces the scale-down window too, except for what other triggers ask for.
  bool has_window() const {
    const auto is_queue = [](const Sample& sample) { return sample.reading && sample.reading->queue; };
    return !releases_early(snapshot_) || decision_.why == Why::window ||
           !std::ranges::all_of(snapshot_.samples(), is_queue);
  }

  std::string end_of_hold() const {
    constexpr std::string_view kUsually = "It scales in as the busy replicas finish their work.";
    if (decision_.hold_ends_at == kNever) return std::string(kUsually);
    return fmt::format("{} {} the hold ends even if they have not{}.", kUsually, when(decision_.hold_ends_at),
                       decision_.holds_for_brief_jobs ? ", as long as every job stays well within the grace period"
                                                      : ": the annotation spate.sh/max-hold sets that bound");
  }

  std::string busy_workers() const {
    return snapshot_.busy_workers.empty() ? "" : fmt::format("Busy: {}.", snapshot_.busy_workers);
  }

  std::string unseen_workers() const {
    if (snapshot_.unseen_workers.empty()) return {};
    const bool holds = snapshot_.state == State::busy && snapshot_.busy_workers.empty();
    return fmt::format("spate cannot see which workers are busy, so {}: {}.",
                       holds ? "it takes all of them to be" : "a scale-in may interrupt a job",
                       snapshot_.unseen_workers);
  }

  std::string next_jobs() const {
    if (decision_.review_at == kNever || !decision_.active) return "More Jobs start when the backlog calls for them.";
    return when(decision_.review_at) + " the strategy is run again. A rise in the backlog starts Jobs at once.";
  }

  std::string cooldown() const {
    if (decision_.cooldown_ends_at == kNever || !has_cooldown() || snapshot_.state == State::frozen ||
        is_trouble(snapshot_.state))
      return {};
    std::string text = fmt::format("{} the cooldown ends, and it goes to {}, unless a trigger becomes active first.",
                                   when(decision_.cooldown_ends_at), count(decision_.bounds.rest));
    if (decision_.why != Why::window || decision_.review_at < decision_.cooldown_ends_at - kSameMoment) return text;
    return fmt::format("{} Until then the stabilization window keeps {}.", text, size());
  }

  int bounded(int replicas) const {
    return std::min(std::max({replicas, decision_.bounds.least, 1}), decision_.bounds.most);
  }

  Duration window() const {
    const Behavior& behavior = snapshot_.object->behavior;
    return (wants_more() ? behavior.up_or_default() : behavior.down_or_default()).window;
  }

  std::string minimum() const {
    const bool unset = snapshot_.object != nullptr && snapshot_.object->min_replicas == 0;
    return unset ? "an active workload has" : "minReplicaCount allows";
  }

  struct Pause {
    std::string_view description;
    std::string_view annotation_suffix;
  };

  // Which kind of pause holds the count.
  Pause pause() const {
    if (snapshot_.object != nullptr && snapshot_.object->annotations.paused_replicas) return {"paused", "-replicas"};
    if (snapshot_.object == nullptr || snapshot_.object->annotations.paused) return {"paused", ""};
    if (wants_more() || (decision_.active && snapshot_.replicas == 0)) return {"paused for scaling out", "-scale-out"};
    return {"paused for scaling in", "-scale-in"};
  }

  // Mentions a pause of one scaling direction that is not what holds the count at present.
  std::string one_way_pause() const {
    if (snapshot_.object == nullptr || snapshot_.state == State::paused) return {};
    const Condition paused = paused_condition(snapshot_.object->annotations);
    return paused.status == "True" ? fmt::format("By an annotation: {}.", paused.message) : "";
  }

  std::string below_activation() const {
    if (snapshot_.object != nullptr && snapshot_.object->modifiers) {
      return fmt::format("the formula's result is not above activationTarget, which is {}",
                         format_number(snapshot_.object->modifiers->activation));
    }
    std::vector<std::string> clauses;
    const auto samples = snapshot_.samples();
    for (size_t i = 0; i < samples.size(); ++i) {
      const auto activation = activation_of(snapshot_.specs()[i]);
      if (!activation || !samples[i].reading || samples[i].reading->metrics.empty()) continue;
      clauses.push_back(fmt::format("the {} trigger reads {}, and {} is {}", printable(snapshot_.specs()[i].type),
                                    format_number(samples[i].reading->metrics.front().value), activation->parameter,
                                    format_number(activation->threshold)));
    }
    if (clauses.empty()) return "there is some load, but no trigger counts it as active";
    return "the load is not above the activation threshold: " + join(clauses, "; ");
  }

  std::string formula() const {
    if (snapshot_.object == nullptr || !snapshot_.object->modifiers) return {};
    const ScalingModifiers& modifiers = *snapshot_.object->modifiers;
    return fmt::format("The formula's result has a target of {}, and is active above {}.",
                       format_number(modifiers.target), format_number(modifiers.activation));
  }

  std::string pending_pods() const {
    if (!snapshot_.replicas || snapshot_.ready >= *snapshot_.replicas) return {};
    const bool knows_cause = snapshot_.health != nullptr && main_failure(*snapshot_.health) != nullptr;
    return fmt::format("{} of {} {}.{}", snapshot_.ready, size(), snapshot_.job != nullptr ? "running" : "ready",
                       knows_cause ? "" : " If that lasts and no cause appears here, look at their events or logs.");
  }

  std::string bounds() const {
    if (snapshot_.state == State::invalid) return {};
    if (const ScaledJob* job = snapshot_.job) {
      return fmt::format("Bounds: at least {}{}.", count(job->min_jobs),
                         job->max_jobs ? fmt::format(", at most {}", *job->max_jobs) : "");
    }
    const ScaledObject& object = *snapshot_.object;
    const bool rests = inactive_replicas() < std::max(object.min_replicas, 1);
    std::string text = fmt::format("Bounds: {} to {}", object.min_replicas, count(object.max_replicas));
    if (has_window()) text += "; scale-down window " + duration_text(object.behavior.down_or_default().window);
    if (rests && has_cooldown())
      text += fmt::format("; {} after a cooldown of {}", inactive_replicas(), duration_text(object.cooldown));
    return text + ".";
  }

  std::string scheduled_bounds() const {
    if (snapshot_.decision == nullptr || snapshot_.state == State::paused ||
        decision_.bounds == snapshot_.manifest_bounds())
      return {};
    return fmt::format("For now a Schedule narrows the bounds: {} to {}.", decision_.bounds.rest,
                       count(decision_.bounds.most));
  }

  const Snapshot& snapshot_;
  Decision decision_;
  Time now_;
};

}  // namespace

Explanation explain(const Snapshot& snapshot, Time now, WallTime wall) {
  // A metric's name may come from a server, and so may be very long or unprintable.
  constexpr size_t kMaxSentenceLength = 5000;
  Snapshot sized = snapshot;
  sized.state = snapshot.sizing;
  Explanation explanation = Explainer(sized, now).explain();
  explain_health(snapshot, wall, explanation);
  explanation.summary = printable(explanation.summary, kMaxSentenceLength);
  for (auto* sentences : {&explanation.workers, &explanation.why, &explanation.next}) {
    for (std::string& sentence : *sentences) sentence = printable(sentence, kMaxSentenceLength);
  }
  return explanation;
}

}  // namespace spate
