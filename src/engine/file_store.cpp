#include "engine/file_store.h"

#include <cstdlib>

namespace spate {

void FileStore::replace(const std::vector<Manifest>& manifests) {
  const auto before = std::exchange(objects_, {});
  for (const auto& manifest : manifests) objects_.insert_or_assign(manifest.key, manifest.json);
  for (const auto& [key, json] : before) {
    const auto now = objects_.find(key);
    if (now == objects_.end() || now->second.view() != json.view()) followers_.notify(key);
  }
  for (const auto& [key, json] : objects_) {
    if (!before.contains(key)) followers_.notify(key);
  }
}

Task<Result<Json>> FileStore::get(ObjectKey key) {
  const auto found = objects_.find(key);
  co_return found == objects_.end() ? Json() : found->second;
}

Subscription FileStore::follow(const ObjectKey& key, std::function<void()> changed) {
  return followers_.add(key, std::move(changed));
}

std::optional<std::string> FileStore::inherited_variable(const std::string& name) const {
  const char* const value = mode_ == Mode::running ? std::getenv(name.c_str()) : nullptr;
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

}  // namespace spate
