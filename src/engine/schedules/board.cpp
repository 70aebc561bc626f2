#include "engine/schedules/board.h"

#include <algorithm>

namespace spate {

ScheduleBoard::Seat::Seat(Services& services, const ObjectMeta& meta, Alarm& evaluation, JobHost* host)
    : board_(services.get<ScheduleBoard>()), meta_(meta), evaluation_(evaluation), host_(host) {
  board_.seats_.insert(this);
  board_.tell_followers(*this);
}

ScheduleBoard::Seat::~Seat() {
  const auto [begin, end] = board_.seats_.equal_range(this);
  board_.seats_.erase(std::find(begin, end, this));
  board_.tell_followers(*this);
}

const Hold* ScheduleBoard::Seat::hold() const {
  const auto found = board_.held_.find(ByName::name(this));
  return found == board_.held_.end() ? nullptr : &found->second.merged;
}

void ScheduleBoard::Seat::describe(const Facts& facts) {
  if (std::exchange(facts_, facts) != facts) board_.tell_followers(*this);
}

const ScheduleBoard::Seat* ScheduleBoard::find(const ObjectKey& target) const {
  const auto [begin, end] = seats_.equal_range(NameView(target.kind, target.ns, target.name));
  return begin == end ? nullptr : *std::prev(end);
}

Subscription ScheduleBoard::follow(const ObjectKey& target, std::function<void()> changed) {
  return followers_.add({target.kind, target.ns, target.name}, std::move(changed));
}

void ScheduleBoard::hold(const ObjectKey& target, const std::string& schedule, const Hold& hold) {
  const Name name{target.kind, target.ns, target.name};
  Held& held = held_[name];
  held.by_schedule[schedule] = hold;
  if (hold == Hold()) held.by_schedule.erase(schedule);
  const Hold before = std::exchange(held.merged, {});
  for (const auto& [by, each] : held.by_schedule) held.merged.merge(each);
  if (const Seat* seat = find(target); seat != nullptr && held.merged != before) seat->evaluation_.soon();
  if (held.by_schedule.empty()) held_.erase(name);
}

Subscription ScheduleBoard::await_list() {
  ++unlisted_;
  return {this, [this](void*) {
            if (--unlisted_ > 0) return;
            for (const Seat* seat : seats_) seat->evaluation_.soon();
          }};
}

void ScheduleBoard::tell_followers(const Seat& seat) const {
  if (!followers_.empty()) followers_.notify(Name(ByName::name(&seat)));
}

}  // namespace spate
