// The list-and-watch loop that every watch on the Kubernetes API uses.
#include "kube/cache/informer.h"

#include <algorithm>
#include <utility>

#include "base/backoff.h"
#include "base/text.h"

namespace spate {
namespace {

// A page is parsed in one go, so its size bounds both memory and how long the event loop stalls.
constexpr int kPageSize = 200;
constexpr size_t kLargestEvent = size_t{16} << 20;
constexpr int kWatchSeconds = 1800;
// The server sends a bookmark about every minute.
constexpr Duration kLongestSilence = 150s;
// A watch that lasted this long resets the backoff.
constexpr Duration kHealthyAfter = 2s;
constexpr Duration kLongestOutageRetry = 1s;
// For this long after an outage, a refusal is treated as part of the outage.
constexpr Duration kStartingUp = 5s;
// An API server cannot be stopped, restored from a backup and started again in less time than this.
constexpr Duration kQuickestRestore = 1s;

bool is_refusal(const Error& error) { return error.is_refusal() && error.kind != ErrorKind::expired; }

// A server that failed or was unreachable may have come back with etcd restored from a backup. A resumed watch would
// then stay silent until the resourceVersion reached its old value again, and miss every change before that.
bool needs_new_list(const Error& error) { return error.kind == ErrorKind::expired || !error.was_rejected(); }

}  // namespace

Informer::Informer(Api& api, Query query, Handlers handlers)
    : api_(api), query_(std::move(query)), handlers_(std::move(handlers)) {
  if (query_.namespaces.empty()) query_.namespaces.emplace_back();
  for (const auto& ns : query_.namespaces) scopes_.emplace_back().ns = ns;
  list_again();
}

void Informer::list_again() {
  for (Scope& scope : scopes_) {
    scope.version.clear();
    scope.running = Running(api_.loop(), list_and_watch(scope));
  }
}

void Informer::count_by_namespace(std::map<std::string, int64_t>& counts) const {
  for (const Scope& scope : scopes_) {
    for (const auto& [name, in_list] : scope.seen) ++counts[name.first];
  }
}

bool Informer::synced() const { return std::ranges::all_of(scopes_, &Scope::synced); }

std::optional<Error> Informer::error() const {
  for (const auto& scope : scopes_) {
    if (scope.refusal) return scope.refusal;
  }
  return std::nullopt;
}

Task<> Informer::list_and_watch(Scope& scope) {
  Backoff backoff(50ms, 10s);
  Time unreachable_at = kLongAgo;
  for (;;) {
    Result<> outcome;
    if (scope.version.empty()) outcome = co_await list(scope);
    // The selection was not as small as expected, so it is listed in pages instead.
    if (failed_with(outcome, ErrorKind::too_large) && std::exchange(query_.from_cache, false)) continue;
    const Time began = api_.loop().now();
    if (outcome) outcome = co_await watch(scope);
    if (api_.loop().now() - began > kHealthyAfter) backoff.reset();
    const bool unreachable = !outcome && outcome.error().status == 0;
    if (unreachable) unreachable_at = api_.loop().now();
    if (!outcome && needs_new_list(outcome.error())) scope.version.clear();
    // An API server that has just started refuses everything for a moment. Reporting that refusal would make the
    // brake's watch count as settled, and spate could then scale during a freeze.
    if (!outcome && is_refusal(outcome.error()) && api_.loop().now() < unreachable_at + kStartingUp) {
      co_await sleep_for(kLongestOutageRetry);
      continue;
    }
    if (!outcome && outcome.error().kind != ErrorKind::expired) note_outcome(scope, &outcome.error());
    // Retrying adds no load to an unreachable server, so retry often and notice soon that it is back.
    co_await sleep_for(unreachable ? std::min(backoff.next(), kLongestOutageRetry) : backoff.next());
  }
}

// Fails with `kGone` if the server's data is older than what the watch has already shown.
Task<Result<>> Informer::check_version(const Scope& scope) {
  ApiRequest request = request_for(scope);
  request.query.emplace_back("limit", "1");
  request.metadata_only = true;
  const auto page = co_await api_.call(std::move(request));
  if (page && !is_older(version_of(*page), scope.version)) co_return {};
  co_return fail(Error{"the watch cannot be resumed", kGone});
}

Task<Result<>> Informer::list(Scope& scope) {
  if (handlers_.listing) handlers_.listing();
  scope.confirmed_at = api_.loop().now();
  for (auto& [name, listed] : scope.seen) listed = false;
  std::string version;
  std::string next_page;
  do {
    ApiRequest request = request_for(scope);
    request.query.emplace_back("limit", std::to_string(query_.changes_only ? 1 : kPageSize));
    if (!next_page.empty()) request.query.emplace_back("continue", next_page);
    if (next_page.empty() && query_.from_cache) request.query.emplace_back("resourceVersion", "0");
    CO_TRY(const Json page, co_await api_.call(std::move(request)));
    version = version_of(page);
    if (version.empty())
      co_return fail(ErrorKind::malformed_reply, "the reply is not a list of {}", query_.resource.plural);
    if (query_.changes_only) break;
    delivering_list_ = true;
    for (const auto object : page["items"].items()) put(scope, object);
    delivering_list_ = false;
    next_page = page["metadata"]["continue"].string();
  } while (!next_page.empty());
  std::erase_if(scope.seen, [this](const auto& entry) {
    if (!entry.second && handlers_.gone) handlers_.gone(entry.first, {});
    return !entry.second;
  });
  scope.version = version;
  scope.synced = true;
  if (handlers_.listed) handlers_.listed();
  co_return {};
}

Task<Result<>> Informer::watch(Scope& scope) {
  ApiRequest request = request_for(scope);
  request.query.insert(request.query.end(), {{"watch", "true"},
                                             {"allowWatchBookmarks", "true"},
                                             {"resourceVersion", scope.version},
                                             {"timeoutSeconds", std::to_string(kWatchSeconds)}});
  const Time due_to_end = api_.loop().now() + std::chrono::seconds(kWatchSeconds) - kHealthyAfter;
  CO_TRY(const auto stream, co_await api_.open_watch(std::move(request)));
  // The server accepts a watch from a resourceVersion that a restore has undone, and then sends nothing.
  if (api_.loop().now() > scope.confirmed_at + kQuickestRestore) CO_TRY_VOID(co_await check_version(scope));
  note_outcome(scope, nullptr);
  std::string buffer;
  for (;;) {
    const Time waiting_since = api_.loop().now();
    const auto piece = co_await with_timeout(kLongestSilence, stream->next());
    // A server that ends a watch early, as when it shuts down, may be followed by one with older data.
    const bool ended_on_schedule = piece && piece->empty() && api_.loop().now() >= due_to_end;
    scope.confirmed_at = ended_on_schedule ? api_.loop().now() : kLongAgo;
    // Bookmarks are not guaranteed, so a long silence starts a new watch but is not an error.
    if (piece ? piece->empty() : api_.loop().now() - waiting_since >= kLongestSilence) co_return {};
    if (!piece) co_return fail(piece.error());
    size_t begin = 0;
    size_t search_from = buffer.size();
    buffer += *piece;
    for (size_t end = 0; (end = buffer.find('\n', search_from)) != std::string::npos; search_from = begin = end + 1) {
      CO_TRY_VOID(handle_event(scope, std::string_view(buffer).substr(begin, end - begin)));
    }
    if (begin > 0) buffer = buffer.substr(begin);
    if (buffer.size() > kLargestEvent) co_return fail(ErrorKind::too_large, "a watch event is larger than 16 MiB");
  }
}

Result<> Informer::handle_event(Scope& scope, std::string_view line) {
  if (trim(line).empty()) return {};
  TRY(const Json event, Json::parse(line));
  const auto type = event["type"].text();
  const JsonView object = event["object"];
  if (type == "ERROR")
    return fail(Error{printable(object["message"].text()), static_cast<int>(object["code"].integer().value_or(0))});
  scope.version = version_of(object);
  if (type == "DELETED") {
    const ObjectName name = name_of(object);
    scope.seen.erase(name);
    if (handlers_.gone) handlers_.gone(name, object);
  } else if (type != "BOOKMARK") {
    put(scope, object);
  }
  return {};
}

void Informer::put(Scope& scope, JsonView object) {
  if (!query_.changes_only) scope.seen[name_of(object)] = true;
  handlers_.put(object);
}

// Logs a failure or a recovery, and updates `Scope::refusal`. `error` is null after a success.
void Informer::note_outcome(Scope& scope, const Error* error) {
  const auto refusal = error != nullptr && is_refusal(*error) ? std::optional(*error) : std::nullopt;
  const std::string what = query_.resource.plural + (scope.ns.empty() ? "" : " in " + scope.ns);
  if (error == nullptr) {
    scope.failure_log.recovered("watching again", {{"resource", what}});
  } else if (!refusal || !query_.optional) {
    const bool lacks_crd = error->kind == ErrorKind::not_found && query_.resource.api_version.starts_with("keda.sh/");
    scope.failure_log.failed(
        api_.loop().now(), "cannot watch",
        lacks_crd ? "the CRD is not installed (fix: spate crds | kubectl apply --server-side -f -)" : error->message,
        {{"resource", what}});
  }
  if (error != nullptr && !refusal) return;
  if (std::exchange(scope.refusal, refusal) != refusal && handlers_.listed) handlers_.listed();
}

ApiRequest Informer::request_for(const Scope& scope) const {
  ApiRequest request{
      .path = query_.resource.path(scope.ns), .lane = query_.lane, .metadata_only = query_.metadata_only};
  if (!query_.label_selector.empty()) request.query.emplace_back("labelSelector", query_.label_selector);
  if (!query_.field_selector.empty()) request.query.emplace_back("fieldSelector", query_.field_selector);
  return request;
}

}  // namespace spate
