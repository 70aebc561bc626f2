#pragma once

#include <list>

#include "kube/client/api.h"
#include "kube/client/resource.h"

namespace spate {

// Lists a Kubernetes collection and then watches it, listing again whenever the watch cannot be resumed. Unlike
// client-go's informer it has no store: it passes each object to its handlers and remembers only the names.
// It notices a restore of etcd by a broken watch, or by resourceVersions that have gone back. It misses a restore if no
// watch broke and the versions have caught up before it looks.
class Informer {
 public:
  struct Query {
    Resource resource;
    std::vector<std::string> namespaces;  // Empty for all.
    std::string label_selector;
    std::string field_selector;
    bool metadata_only = false;
    // For a large collection of which few objects matter. No objects are listed or remembered, and `Handlers::listed`
    // then means that any object may have changed during a gap in the watch.
    bool changes_only = false;
    bool optional = false;  // The owner works without this watch, so a refusal is not logged.
    // For a small selection from a large collection. The API server then lists from its cache, in one page, instead of
    // going through the whole collection in etcd. The list may be a little old, which the watch makes up for.
    bool from_cache = false;
    Lane lane = Lane::ordinary;
  };

  // Only `put` is required. A handler must not destroy the informer.
  struct Handlers {
    // An object was listed, added or modified.
    std::function<void(JsonView object)> put;
    // An object was deleted. `last` is its final state, or null if the watch missed the deletion.
    std::function<void(const ObjectName& name, JsonView last)> gone;
    // Called after each complete list, and whenever `error()` changes.
    std::function<void()> listed;
    // Called before each list. etcd may have been restored, so resourceVersions seen earlier can no longer be compared.
    std::function<void()> listing;
  };

  Informer(Api& api, Query query, Handlers handlers);

  // Whether the first list has been delivered in full.
  bool synced() const;
  // Whether the object that `Handlers::put` is being given comes from a list. After a restore, such an object is
  // current even if its version is older than one that was seen before.
  bool is_delivering_list() const { return delivering_list_; }
  void count_by_namespace(std::map<std::string, int64_t>& counts) const;
  // Why the server currently refuses to list or watch, such as 403 or 404. An outage is not a refusal.
  std::optional<Error> error() const;

 private:
  // The list and watch of one namespace, or of all namespaces if `ns` is empty.
  struct Scope {
    std::string ns;
    std::string version;              // The resourceVersion to watch from. Empty if a list is needed.
    Time confirmed_at = kLongAgo;     // When the server was last known to have `version`.
    std::map<ObjectName, bool> seen;  // The objects that exist. False until the current list has returned the object.
    bool synced = false;
    std::optional<Error> refusal;
    log::FailureLog failure_log;
    Running running;
  };

  void list_again();
  Task<> list_and_watch(Scope& scope);
  Task<Result<>> check_version(const Scope& scope);
  Task<Result<>> list(Scope& scope);
  Task<Result<>> watch(Scope& scope);
  Result<> handle_event(Scope& scope, std::string_view line);
  void put(Scope& scope, JsonView object);
  void note_outcome(Scope& scope, const Error* error);
  ApiRequest request_for(const Scope& scope) const;

  Api& api_;
  Query query_;
  Handlers handlers_;
  std::list<Scope> scopes_;
  bool delivering_list_ = false;
  Alarm after_restore_{api_.loop(), [this] { list_again(); }};
  Subscription restores_ = api_.follow_restores([this] { after_restore_.soon(); });
};

}  // namespace spate
