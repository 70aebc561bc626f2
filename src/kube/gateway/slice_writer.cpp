#include "kube/gateway/slice_writer.h"

#include <algorithm>

#include "base/backoff.h"
#include "kube/cache/endpoint_slices.h"
#include "kube/gateway/slice_manifest.h"

namespace spate {
namespace {

constexpr Duration kLongestRetry = 5s;
constexpr Duration kLongestRetryAfterRefusal = 1min;

}  // namespace

SliceWriter::SliceWriter(Api& api, std::vector<std::string> namespaces,
                         std::function<void(const ObjectName& service)> changed, std::function<void()> listed)
    : api_(api),
      changed_(std::move(changed)),
      informer_(api,
                {.resource = slice_resource(),
                 .namespaces = std::move(namespaces),
                 .label_selector = fmt::format("{}={}", kSliceManagerLabel, kSliceManager)},
                {.put = [this](JsonView slice) { put(slice); },
                 .gone = [this](const ObjectName& name, JsonView last) { forget(name, last); },
                 .listed = std::move(listed),
                 .listing =
                     [this] {
                       for (auto& [service, entry] : services_) entry.deleted_version.clear();
                     }}) {}

bool SliceWriter::Entry::is_as_wanted() const {
  const auto is_same = [](const auto& a, const auto& b) { return a.first == b.first && a.second == b.second.manifest; };
  return !wanted || std::ranges::equal(*wanted, stored, is_same);
}

// Takes a slice from the watch, or from the reply to a write. The watch may lag behind such a reply.
void SliceWriter::put(JsonView slice) {
  const ObjectName name = name_of(slice);
  const ObjectName service{name.first, slice["metadata"]["labels"][kServiceNameLabel].string()};
  if (const auto* known = find_named(service_of_slice_, name); known != nullptr && *known != service.second)
    forget(name, {});
  Entry& entry = services_[service];
  const std::string version = version_of(slice);
  const auto stored = entry.stored.find(name.second);
  const bool is_stale = stored == entry.stored.end()
                            ? version == entry.deleted_version || is_older(version, entry.deleted_version)
                            : is_older(version, stored->second.version);
  if (is_stale && !informer_.is_delivering_list()) return review(service);
  service_of_slice_[name] = service.second;
  Stored& now = entry.stored[name.second];
  now.version = version;
  if (Json manifest = managed_fields_of(slice); manifest != now.manifest) {
    now.manifest = std::move(manifest);
    entry.changed_at = api_.loop().now();
  }
  review(service);
}

void SliceWriter::forget(const ObjectName& slice, JsonView last) {
  const auto* known = find_named(service_of_slice_, slice);
  if (known == nullptr) return;
  const ObjectName service{slice.first, *known};
  Entry& entry = services_[service];
  // This process may have created the slice again since that deletion.
  if (!last.is_null() && is_older(version_of(last), entry.stored[slice.second].version)) return;
  entry.stored.erase(slice.second);
  service_of_slice_.erase(slice);
  review(service);
}

void SliceWriter::for_each(const std::function<void(const ObjectName& service, JsonView slice)>& visit) const {
  for (const auto& [service, entry] : services_) {
    for (const auto& [name, stored] : entry.stored) visit(service, stored.manifest);
  }
}

bool SliceWriter::is_made_by(const ObjectName& service, std::string_view controller) const {
  const Entry* entry = find_named(services_, service);
  return entry != nullptr && std::ranges::any_of(entry->stored, [&](const auto& slice) {
           return slice.second.manifest["metadata"]["annotations"][kSliceControllerAnnotation].text() == controller;
         });
}

void SliceWriter::want(const ObjectName& service, Slices slices) {
  const auto found = services_.find(service);
  if (found == services_.end() ? slices.empty() : found->second.wanted == slices) return;
  services_[service].wanted = std::move(slices);
  review(service);
}

void SliceWriter::leave(const ObjectName& service) {
  if (const auto found = services_.find(service); found != services_.end()) found->second.wanted.reset();
}

void SliceWriter::forget_service(const ObjectName& service) {
  leave(service);
  if (const Entry* entry = find_named(services_, service); entry != nullptr && entry->stored.empty())
    services_.erase(service);
}

Time SliceWriter::in_place_since(const ObjectName& service) const {
  const Entry* entry = find_named(services_, service);
  // A deletion that is under way would undo a slice that looks right.
  const bool in_place = entry != nullptr && entry->wanted && !entry->stored.empty() && !entry->writing.busy();
  return in_place ? entry->changed_at : kNever;
}

std::string SliceWriter::refusal(const ObjectName& service) const {
  const Entry* entry = find_named(services_, service);
  return entry == nullptr ? "" : entry->refusal;
}

// Starts writing if the slices are not as wanted, and forgets a Service that has and wants none.
void SliceWriter::review(const ObjectName& service) {
  Entry& entry = services_[service];
  if (entry.writing.busy()) return;
  if (!entry.is_as_wanted()) {
    entry.writing = Running(api_.loop(), keep_writing(service, entry), [this, service] { review(service); });
    return;
  }
  changed_(service);
  if (entry.stored.empty() && entry.deleted_version.empty()) services_.erase(service);
}

Task<> SliceWriter::keep_writing(ObjectName service, Entry& entry) {
  Backoff backoff(50ms, kLongestRetryAfterRefusal);
  while (!entry.is_as_wanted()) {
    const auto written = co_await write_next(service, entry);
    if (written) continue;
    const bool refused = written.error().is_refusal() && !changed_or_gone(written);
    if (refused && std::exchange(entry.refusal, written.error().message) != entry.refusal) changed_(service);
    co_await sleep_for(refused ? backoff.next() : std::min(backoff.next(), kLongestRetry));
  }
  entry.refusal.clear();
}

Task<Result<>> SliceWriter::write_next(const ObjectName& service, Entry& entry) {
  for (const auto& [name, manifest] : *entry.wanted) {
    const auto stored = entry.stored.find(name);
    const bool exists = stored != entry.stored.end();
    if (!exists || stored->second.manifest != manifest)
      return create_or_update({service.first, name}, manifest, exists);
  }
  const auto extra =
      std::ranges::find_if(entry.stored, [&](const auto& s) { return !entry.wanted->contains(s.first); });
  return remove({service.first, extra->first}, extra->second.version, entry);
}

Task<Result<>> SliceWriter::create_or_update(ObjectName name, Json manifest, bool exists) {
  const ApiRequest create{.method = "POST", .path = slice_resource().path(name.first), .body = manifest};
  const ApiRequest update{.method = "PATCH", .path = slice_resource().path_of(name), .body = manifest};
  auto reply = co_await api_.call(exists ? update : create);
  if (changed_or_gone(reply)) reply = co_await api_.call(exists ? create : update);
  if (!reply) co_return fail(reply.error());
  put(*reply);
  if (managed_fields_of(*reply) != manifest)
    co_return fail(Error("the API server stored something else, perhaps because of a mutating webhook", kForbidden));
  co_return {};
}

// The precondition keeps a request that arrives late from deleting a slice that the next leader has written.
Task<Result<>> SliceWriter::remove(ObjectName name, std::string version, Entry& entry) {
  const auto reply =
      co_await api_.call({.method = "DELETE",
                          .path = slice_resource().path_of(name),
                          .body = Json::object({{"preconditions", Json::object({{"resourceVersion", version}})}})});
  if (!reply && reply.error().kind != ErrorKind::not_found) co_return fail(reply.error());
  entry.deleted_version = version;
  forget(name, {});
  co_return {};
}

}  // namespace spate
