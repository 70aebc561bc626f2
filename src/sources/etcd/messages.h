#pragma once

#include <optional>

#include "base/result.h"
#include "base/secret.h"

// The few messages of etcd's rpc.proto that a trigger needs.
namespace spate::etcd {

std::string encode_range(const std::string& key);
// The key's value, if it exists.
Result<std::optional<std::string>> decode_range(const std::string& message);

std::string encode_authenticate(const std::string& user, const Secret& password);
Result<Secret> decode_token(const std::string& message);

std::string encode_watch(const std::string& key);
// Whether the watch has just begun or has events, rather than only telling of progress. A cancelled one is an error.
Result<bool> decode_watch_news(const std::string& message);

}  // namespace spate::etcd
