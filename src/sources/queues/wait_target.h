#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "engine/ports/trigger_traits.h"
#include "policy/readings/queue_state.h"
#include "policy/readings/reading.h"

// What the trigger types that are queues share, to describe a queue to a wait target and to the count of its traffic.
namespace spate {

// The `TriggerTraits::queue` of a type that tells nothing but a length.
inline constexpr TriggerTraits::Queue kLengthOnly{};

// The traits of a query whose number is taken for the items that wait, as in a table of jobs. Nothing says that it
// counts the items that workers have taken, so a 0 does not show that they are idle.
inline constexpr TriggerTraits kCountsWaitingItems{.counts = TriggerTraits::Counts::waiting, .queue = kLengthOnly};

inline void set_queue(Reading& reading, const QueueState& state) {
  reading.queue = std::make_shared<const QueueState>(state);
}

// Makes the last paragraph of a type's summary. The reference finds it by its first words, for the table of queues.
inline std::string wait_target_note(std::string_view text) { return "\n\nWith a wait target: " + std::string(text); }

}  // namespace spate
