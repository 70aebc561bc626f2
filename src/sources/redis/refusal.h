#pragma once

#include "sources/redis/resp.h"

namespace spate::redis {

// Why `reply` is not the one that was wanted, in words that a user can act on.
Error explain(const Reply& reply);

// The integer that a command such as LLEN gives.
Result<int64_t> count_in(const Reply& reply);

}  // namespace spate::redis
