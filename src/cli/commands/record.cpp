// `spate record NAME` prints an object's past traffic as a trace that `spate simulate` and `spate advise` read.

#include "base/text.h"
#include "cli/record/trace.h"
#include "cli/status/object_names.h"
#include "cli/text/output.h"

namespace spate::commands {
namespace {

class Record final : public Command {
 public:
  Record() : Command("record", "Print an object's past traffic as a CSV trace, for simulate and advise") {}

  std::vector<Flag> flags() override {
    auto flags = concat(concat(options_.flags(""), record_.flags()),
                        {{"NAME", "A ScaledObject, a ScaledJob or the workload that one scales", &words_}});
    std::erase_if(flags, [](const Flag& flag) { return flag.name.starts_with("-o,"); });
    return flags;
  }

  int run() override {
    if (words_.empty() && (record_.prometheus.empty() || record_.counter.empty())) {
      print_notice("spate: give the NAME of an object, or --prometheus and --counter");
      return kUsageError;
    }
    if (!record_.prometheus.empty() &&
        (!options_.server.empty() || options_.all_namespaces || !options_.cluster.spate_namespace.empty())) {
      print_notice("spate: --prometheus asks no spate, so --server, --spate-namespace and -A do not go with it");
      return kUsageError;
    }
    // Prometheus may hold the traffic of an object that is gone, so it is asked with the name as it was typed.
    if (!record_.prometheus.empty())
      return without_cluster([this](ServiceLocator& services) { return from_prometheus(services); });
    return with_status_query(options_, {}, [this](const StatusQuery& query) { return from_spate(query); });
  }

 private:
  Task<Result<>> from_spate(const StatusQuery& query) {
    CO_TRY(const NamedObject named, co_await one_named(query, join(words_, "/"), !options_.cluster.ns.empty()));
    co_return print(co_await record_trace(query, named.row, record_));
  }

  Task<Result<>> from_prometheus(ServiceLocator& services) {
    CO_TRY(const ObjectMeta object, typed_object());
    co_return print(co_await record_from_prometheus(services, object, record_));
  }

  // The namespace may also come from -n or the kubeconfig, as for kubectl.
  Result<ObjectMeta> typed_object() const {
    if (words_.empty()) return ObjectMeta();
    // kubectl accepts -n=shop, and CLI11 leaves the = in the value.
    const std::string& ns = options_.cluster.ns;
    TRY(ObjectMeta object, parse_object_name(join(words_, "/"), ns.substr(ns.starts_with('=') ? 1 : 0)));
    if (!object.ns.empty()) return object;
    const auto cluster = find_cluster(options_.cluster.kubeconfig, options_.cluster.context);
    if (!cluster && !(options_.cluster.kubeconfig + options_.cluster.context).empty())
      return fail("{}", cluster.error().message);
    object.ns = cluster ? cluster->own_namespace : "default";
    return object;
  }

  static Result<> print(const Result<std::string>& trace) {
    TRY_VOID(trace);
    if (!print_out(*trace)) return fail("cannot write the trace");
    return {};
  }

  QueryOptions options_;
  RecordOptions record_;
  std::vector<std::string> words_;
};

}  // namespace

void record(Commands& all) { all.push_back(std::make_unique<Record>()); }

}  // namespace spate::commands
