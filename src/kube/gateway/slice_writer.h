#pragma once

#include "kube/cache/informer.h"

namespace spate {

// Keeps the EndpointSlices that point Services at the gateway as they are wanted: it creates, updates and deletes them,
// and undoes what others do to them. Only the leader has one.
class SliceWriter {
 public:
  // The manifests of one Service's slices, by their names.
  using Slices = std::map<std::string, Json>;

  // It watches the slices in `namespaces`, or in all if that is empty. `changed` is called when a Service's slices or
  // its error have changed, and `listed` after each list. Both must only schedule work, not do it.
  SliceWriter(Api& api, std::vector<std::string> namespaces, std::function<void(const ObjectName& service)> changed,
              std::function<void()> listed);

  bool synced() const { return informer_.synced(); }
  std::optional<Error> watch_error() const { return informer_.error(); }
  // Calls `visit` for each slice that exists. `visit` must not call `want`.
  void for_each(const std::function<void(const ObjectName& service, JsonView slice)>& visit) const;
  // Whether the Service has a slice that this controller made.
  bool is_made_by(const ObjectName& service, std::string_view controller) const;

  // Any other slice that spate has made for the Service is deleted.
  void want(const ObjectName& service, Slices slices);
  // Leaves the Service's slices as they are, until the next call of `want`.
  void leave(const ObjectName& service);
  // Frees what is remembered of a Service that no longer has a route.
  void forget_service(const ObjectName& service);

  // Since when the Service's slices have existed and been as they are wanted. kNever if they are not.
  Time in_place_since(const ObjectName& service) const;
  // Why the API server refuses to write the Service's slices. Empty if it does not.
  std::string refusal(const ObjectName& service) const;

 private:
  struct Stored {
    Json manifest;  // Only the fields that spate sets.
    std::string version;
  };
  struct Entry {
    std::map<std::string, Stored> stored;
    std::optional<Slices> wanted;
    Time changed_at = kLongAgo;
    std::string deleted_version;  // Watch events up to this version are of slices that this process has deleted.
    std::string refusal;
    Running writing;

    bool is_as_wanted() const;
  };

  void put(JsonView slice);
  void forget(const ObjectName& slice, JsonView last);
  void review(const ObjectName& service);
  Task<> keep_writing(ObjectName service, Entry& entry);
  Task<Result<>> write_next(const ObjectName& service, Entry& entry);
  Task<Result<>> create_or_update(ObjectName name, Json manifest, bool exists);
  Task<Result<>> remove(ObjectName name, std::string version, Entry& entry);

  Api& api_;
  std::function<void(const ObjectName& service)> changed_;
  std::map<ObjectName, std::string> service_of_slice_;
  std::map<ObjectName, Entry> services_;
  Informer informer_;
};

}  // namespace spate
