#include "faults/referee/referee.h"

#include "base/log.h"
#include "faults/referee/count_rules.h"

namespace spate::faults {
namespace {

void check_not_frozen(const Write& write, Verdict& verdict) {
  verdict.require(write.view().frozen == false, "nothing is scaled during a freeze, or before the brake is known");
}

}  // namespace

void Referee::started(int process, const Clocks::Machine& machine, bool elects) {
  views.started(process, machine);
  elects_ = elects;
  if (!elects) terms.started_alone(process);
}

void Referee::changed(const std::string& plural, const Change& change, const Call* call) {
  const JsonView object = *change.after;
  if (plural == "leases" && elects_) terms.lease_changed(change, *call);
  if (plural == "leases") return;
  if (plural == "configmaps" && object["data"]["maxAddedPerMinute"].text() == "none") cap_.lifted();
  const bool by_spate = call != nullptr && call->sender != kHpaController;
  if (by_spate) check_lease(*call);
  // The other rules need the sender's term.
  if (!broken_.empty()) return;
  if (const App* app = cluster_.find_app(object["metadata"]["name"].text()); app != nullptr && plural == "deployments")
    count_changed(*app, change, call);
  if (by_spate && plural == "jobs") job_changed(change, *call);
  if (by_spate && plural == "schedules") firing_recorded(object, *call);
  if (by_spate && plural == "horizontalpodautoscalers" && !change.deleted) hpa_written(object, *call);
}

void Referee::check_lease(const Call& call) {
  last_write_ = loop_.now();
  // A leader that stops refreshes this field after it has let go of the Lease.
  const JsonView status = call.body["status"];
  const bool is_final_status = status.members().size() == 1 && !status["lastActiveTime"].is_null();
  Verdict verdict;
  verdict.require(is_final_status || terms.may_write(call), "only the holder of the Lease writes");
  conclude(fmt::format("process {} wrote to {} {}", call.sender, call.plural, call.name), verdict);
}

void Referee::firing_recorded(JsonView schedule, const Call& call) {
  firings_recorded_[call.name] = call.sent;
  const Duration skew = write_of(cluster_.apps.front(), call).view().skew;
  const bool in_doubt = views.clock_disturbed_until(call.sender) >= views.earliest_decision(call);
  Verdict verdict;
  scheduled_jobs_.recorded(schedule, in_doubt ? WallTime::max() : loop_.wall() + skew, verdict);
  conclude(fmt::format("process {} gave {} the status {}", call.sender, call.name, schedule["status"].dump()), verdict);
}

void Referee::hpa_written(JsonView hpa, const Call& call) {
  const JsonView spec = hpa["spec"];
  const Write write = write_of(*cluster_.find_app(spec["scaleTargetRef"]["name"].text()), call);
  Verdict verdict;
  verdict.require(!write.app.has_wait_target(), "an object with a wait target has no HPA");
  conclude(fmt::format("process {} wrote the HPA of {}", call.sender, write.app.name), verdict);
  hpas_.written(write.app, write.term, candidates(write, views.earliest_decision(call)));
  log::info(fmt::format("process {} wrote the HPA of {}: from {} to {}, {}", call.sender, write.app.name,
                        spec["minReplicas"].dump(), spec["maxReplicas"].dump(), spec["behavior"].dump()));
}

void Referee::count_changed(const App& app, const Change& change, const Call* call) {
  const int from = change.before ? count_of(*change.before) : 0;
  const int to = change.deleted ? 0 : count_of(*change.after);
  if (change.before && from == to) return;
  if (call == nullptr || call->sender != kHpaController)
    hpas_.count_set(app, *(*change.after)["metadata"][kCountSerial].integer());
  if (call != nullptr && call->sender != kHpaController) return scaled_by_spate(app, change, *call);
  history_.set_by_another(app);
  if (call != nullptr) scaled_by_hpa(app, change, *call);
}

void Referee::scaled_by_spate(const App& app, const Change& change, const Call& call) {
  Write write = write_of(app, call);
  write.from = count_of(*change.before);
  write.to = count_of(*change.after);
  write.follows_own_write = history_.last_set_in(app, write.term);
  Verdict verdict;
  history_.scaled(write, change, verdict);
  const auto check = [&](const Write& candidate, Verdict& own) {
    check_not_frozen(candidate, own);
    check_count(candidate, views, cluster_.running_pods(app), own);
  };
  check_each_view(write, call.sent, check, verdict);
  if (write.to > write.from) count_under_cap(write, write.to - write.from, call.sent, verdict);
  const std::string action = fmt::format("process {} scaled {} from {} to {}, sent {} ago", call.sender, app.name,
                                         write.from, write.to, describe(loop_.now() - call.sent));
  log::info(action);
  conclude(action, verdict);
}

void Referee::scaled_by_hpa(const App& app, const Change& change, const Call& call) {
  const int from = count_of(*change.before);
  const int to = count_of(*change.after);
  const std::string action = fmt::format("the HPA scaled {} from {} to {}", app.name, from, to);
  log::info(action);
  const HpaRules::Duty* duty = hpas_.duty(app, call.sent);
  if (duty == nullptr) return;
  Verdict verdict;
  HpaRules::check_scaled(*duty, call.body, from, to, verdict);
  const auto capped_since = views.of(duty->term->process, app).back().capped_since;
  if (to > from && duty->capped && capped_since && duty->term == terms.latest())
    cap_.added({to - from, duty->term, call.sent, call.sent, views.next_moment()}, *capped_since, verdict);
  conclude(action, verdict);
}

void Referee::job_changed(const Change& change, const Call& call) {
  const JsonView job = *change.after;
  const Write write =
      write_of(*cluster_.find_app(job["spec"]["template"]["metadata"]["labels"][kJobLabel].text()), call);
  const auto unfinished = static_cast<int>(cluster_.unfinished_jobs().size());
  Time earliest = views.earliest_decision(call);
  // A Schedule's Jobs are decided on together, when the firing is recorded, and then made one by one.
  if (is_scheduled(job))
    earliest = std::min(earliest, firings_recorded_[job["metadata"]["annotations"][kScheduleAnnotation].string()]);
  // A restore brings back Jobs that the sender had seen finish, which it cannot know until it has listed them again.
  const bool knows_jobs = candidates(write, earliest).front().jobs_listed_after == cluster_.server.restores();
  Verdict verdict;
  check_each_view(write, call.sent, check_not_frozen, verdict);
  const auto check_deletion = [&](const Write& candidate, Verdict& own) { check_job_deleted(candidate, job, own); };
  if (knows_jobs && change.deleted) check_each_view(write, earliest, check_deletion, verdict);
  if (!change.deleted && !is_scheduled(job))
    jobs_.created(write, candidates(write, earliest), knows_jobs ? unfinished : 0, verdict);
  if (!change.before) count_under_cap(write, 1, earliest, verdict);
  if (change.before && !change.deleted && is_suspended(*change.before)) scheduled_jobs_.launched(job, verdict);
  const std::string action = fmt::format("process {} {} Job {}, sent {} ago, leaving {} unfinished", call.sender,
                                         change.deleted  ? "deleted"
                                         : change.before ? "launched"
                                                         : "created",
                                         job["metadata"]["name"].text(), describe(loop_.now() - call.sent), unfinished);
  log::info(action);
  conclude(action, verdict);
}

void Referee::count_under_cap(const Write& write, int replicas, Time earliest, Verdict& verdict) {
  const auto since = candidates(write, earliest).front().capped_since;
  if (!since || since != write.view().capped_since) return;
  cap_.added({replicas, &write.term, earliest, write.call.sent, write.call.moment}, *since, verdict);
}

void Referee::served(int process, const App& app, double value, Time asked) {
  const Call call{.sender = process, .sent = loop_.now()};
  // A standby answers too, and counts failures by its own reads.
  const Term whole_life{process, kLongAgo};
  const Term* term = terms.of(call);
  const auto check = [&](const Write& answer, Verdict& own) {
    const bool due =
        fallback_is_due(answer, views) || (term != nullptr && fallback_is_due({app, call, *term, answer.views}, views));
    check_served(answer, value, asked, due, own);
  };
  Verdict verdict;
  check_each_view({app, call, whole_life, views.of(process, app)}, call.sent, check, verdict);
  conclude(fmt::format("process {} served {} for {}", process, value, app.name), verdict);
}

void Referee::restored() {
  terms.restored(cluster_.server.find("leases", "spate"));
  history_.restored();
  hpas_.restored();
  scheduled_jobs_.restored(cluster_.server);
  cap_.lifted();
}

void Referee::brake_is_due() {
  const Term& term = *terms.latest();
  for (const App& app : cluster_.apps) hpas_.brake_is_due(app, term, views.of(term.process, app).back());
}

Write Referee::write_of(const App& app, const Call& call) const {
  return {app, call, *terms.of(call), views.until(call.sender, app, call.moment)};
}

// The views that a write may have been decided on, if that was not before `earliest`. A process decides and sends in
// the same instant but in different turns of its loop, so even then there may be several.
std::span<const View> Referee::candidates(const Write& write, Time earliest) {
  return {std::prev(std::ranges::lower_bound(write.views, earliest, {}, &View::since)), write.views.end()};
}

// A write passes if one of the views that it may have been decided on allows it.
void Referee::check_each_view(Write write, Time earliest, const Check& check, Verdict& verdict) {
  std::string first_broken;
  for (size_t left = candidates(write, earliest).size(); left > 0; --left) {
    Verdict own;
    check(write, own);
    if (own.broken().empty()) return;
    if (first_broken.empty()) first_broken = own.broken();
    write.views = write.views.first(write.views.size() - 1);
  }
  verdict.require(false, first_broken);
}

void Referee::conclude(const std::string& action, const Verdict& verdict) {
  if (verdict.broken().empty() || !broken_.empty()) return;
  broken_ = fmt::format("{}, against the rule: {}", action, verdict.broken());
  log::error(broken_);
}

}  // namespace spate::faults
