#pragma once

#include "sources/redis/client.h"

namespace spate::redis {

inline constexpr int64_t kMostEntriesCounted = 10'000;

// How many entries follow the ID `after`, for when Redis cannot tell a group's lag. It has to fetch them, so it gives
// up, with no value, past kMostEntriesCounted. The references must outlive the task.
Task<Result<std::optional<int64_t>>> count_entries_after(Client& client, const std::string& stream, std::string after);

}  // namespace spate::redis
