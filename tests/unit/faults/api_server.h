#pragma once

#include <map>

#include "base/json.h"
#include "net/http.h"
#include "spec/trigger.h"

namespace spate::faults {

inline constexpr const char* kNamespace = "default";

// A request, taken apart. The server has one namespace, so that part of the path is dropped.
struct Call {
  Call(const HttpRequest& request, int from, Time when);

  // Whether its selectors take the object.
  bool selects(JsonView object) const;

  int sender;
  Time sent;
  std::string method;
  std::string plural;
  std::string name;
  std::string subresource;
  TextMap query;
  Json body;
};

struct Change {
  int64_t version = 0;
  std::shared_ptr<const Json> before;  // Null if it was created.
  std::shared_ptr<const Json> after;   // As it last was, if it was deleted.
  bool deleted = false;
};

// What spate relies on in kube-apiserver: versions, preconditions, merge patches, subresources and a history to watch.
class ApiServer {
 public:
  struct Collection {
    std::map<std::string, std::shared_ptr<const Json>> objects;
    std::vector<Change> history;
    Signal changed;
  };
  // The call is null for a change that spate did not make.
  using Observer = std::function<void(const std::string& plural, const Change& change, const Call* call)>;

  ApiServer(Loop& loop, Observer observer) : loop_(loop), observer_(std::move(observer)) {}

  // Any request but a watch.
  HttpResponse answer(const Call& call);

  JsonView find(const std::string& plural, const std::string& name);
  void create(const std::string& plural, Json object, const Call* call = nullptr);
  void patch(const std::string& plural, const std::string& name, JsonView patch, const Call* call = nullptr);
  void remove(const std::string& plural, const std::string& name, const Call* call = nullptr);

  Collection& collection(const std::string& plural) { return collections_[plural]; }
  int64_t version() const { return version_; }
  // A watch can no longer start before now.
  void compact() { compacted_ = version_; }
  int64_t compacted() const { return compacted_; }

 private:
  HttpResponse list(const Call& call);
  HttpResponse write(const Call& call, const Json& stored);
  HttpResponse show(const Call& call, const std::string& name);
  void store(const std::string& plural, Json object, bool deleted, const Call* call);

  Loop& loop_;
  Observer observer_;
  std::map<std::string, Collection> collections_;
  int64_t version_ = 1;
  int64_t compacted_ = 0;
};

HttpResponse refusal(int status, std::string_view message);

}  // namespace spate::faults
