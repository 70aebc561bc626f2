// The `azure-blob` trigger, which scales on the number of blobs in an Azure Storage container.

#include <re2/re2.h>

#include "base/text.h"
#include "sources/azure/storage_access.h"
#include "sources/http/paging.h"
#include "sources/http/params.h"
#include "sources/http/source.h"
#include "sources/queues/wait_target.h"
#include "sources/values/xml.h"

namespace spate::sources {
namespace {

// Each page lists up to 5,000 blobs.
constexpr int kPageLimit = 20;
constexpr size_t kLargestPage = size_t{16} << 20;

// Translates a glob in KEDA's syntax into an RE2 regular expression. `*` and `?` also match slashes. `[a-z]`, `[!a-z]`,
// `{a,b}` and backslash escapes are supported.
Result<std::string> glob_to_regex(std::string_view glob) {
  std::string regex = "(?s)";
  int open_braces = 0;
  bool in_class = false;
  for (size_t at = 0; at < glob.size(); ++at) {
    const char c = glob[at];
    if (c == '\\' && at + 1 < glob.size()) {
      regex += RE2::QuoteMeta(std::string(1, glob[++at]));
    } else if (in_class) {
      in_class = c != ']';
      regex += c == ']' || c == '-' ? std::string(1, c) : RE2::QuoteMeta(std::string(1, c));
    } else if (c == '[') {
      const bool negated = glob.substr(at).starts_with("[!");
      regex += negated ? "[^" : "[";
      at += negated ? 1 : 0;
      in_class = true;
    } else if (c == '*' || c == '?') {
      regex += c == '*' ? ".*" : ".";
    } else if (c == '{') {
      regex += "(?:";
      ++open_braces;
    } else if (open_braces > 0 && (c == ',' || c == '}')) {
      regex += c == ',' ? '|' : ')';
      open_braces -= c == '}' ? 1 : 0;
    } else {
      regex += RE2::QuoteMeta(std::string(1, c));
    }
  }
  if (in_class || open_braces > 0) return fail("has a {} that is not closed", in_class ? '[' : '{');
  if (!RE2(regex, RE2::Quiet).ok()) return fail("has an empty or reversed range, or is too long");
  return regex;
}

std::string name_of(pugi::xml_node blob) {
  const auto name = xml::find(blob, {"Name"});
  return name.attribute("Encoded").as_bool() ? percent_decode(name.child_value()) : name.child_value();
}

class AzureBlob final : public HttpSource {
 public:
  void declare(Params& params) override {
    params.add(container_, "blobContainerName", "Container to measure.").required().tenant_may_set();
    params.add(target_, "blobCount", "Blobs per replica.").above(0).or_default("5");
    params.add(activation_, "activationBlobCount", "Active above this many blobs.").or_default("0");
    params.add(prefix_, "blobPrefix", "Folder to count in. With `recursive`, any prefix of the blobs' names.")
        .tenant_may_set();
    params.add(delimiter_, "blobDelimiter", "The separator between folders in a blob's name.")
        .or_default("/")
        .tenant_may_set();
    params.add(recursive_, "recursive", "Also count the blobs in subfolders.").or_default("false").tenant_may_set();
    params.add(glob_, "globPattern", "Count only blobs whose whole name matches, in any folder. `*` matches `/` too.")
        .tenant_may_set();
    access_.declare(params);
  }

  void check(Params& params) override {
    access_.check(params);
    if (recursive_) delimiter_.clear();
    if (!prefix_.empty() && !prefix_.ends_with(delimiter_)) prefix_ += delimiter_;
    if (glob_.empty()) return;
    const auto regex = glob_to_regex(glob_.substr(glob_.starts_with('/') ? 1 : 0));
    if (!regex) return params.error("globPattern", regex.error().message, "correct it, as in in/*.{csv,json}");
    pattern_ = std::make_unique<RE2>(*regex);
  }

  std::string describe() const override {
    return fmt::format("{} container {}", access_.describe(), quote(container_));
  }

 private:
  Result<HttpCall> prepare(const SourceContext& context) override {
    HttpCall call = access_.call(context.services);
    call.request.max_body = kLargestPage;
    call.request.timeout = query_timeout(context.services);
    meter(call, access_.describe(), kCostlyCallsPerMinute);
    Url& url = call.request.url;
    url.append_path(percent_encode(container_)).add_query("restype", "container").add_query("comp", "list");
    if (!prefix_.empty()) url.add_query("prefix", prefix_);
    if (!delimiter_.empty() && !pattern_) url.add_query("delimiter", delimiter_);
    return call;
  }

  Task<Result<Reading>> read() override {
    double blobs = 0;
    const PageReader take = [&](const HttpCall& asked, const HttpResponse& reply) -> NextPage {
      TRY(const auto document, xml::parse(reply.body));
      const auto page = xml::find(document, {"EnumerationResults"});
      const auto listed = xml::find(page, {"Blobs"});
      if (!listed) return fail(ErrorKind::malformed_reply, "the reply is not a list of blobs");
      for (const auto blob : xml::children(listed, "Blob")) {
        if (!pattern_ || RE2::FullMatch(name_of(blob), *pattern_)) ++blobs;
      }
      return next_by_query(asked, "marker", xml::find(page, {"NextMarker"}).child_value());
    };
    const auto paged = co_await read_pages(requests(), prepared(), take, kPageLimit);
    co_return paged_reading(paged,
                            simple_reading(metric_name("azure-blob-" + container_), blobs, target_, activation_));
  }

  std::string container_;
  double target_ = 0;
  double activation_ = 0;
  std::string prefix_;
  std::string delimiter_;
  bool recursive_ = false;
  std::string glob_;
  std::unique_ptr<RE2> pattern_;
  azure::StorageAccess access_{"blob"};
};

}  // namespace

void azure_blob(SourceCatalog& catalog) {
  catalog.push_back({.name = "azure-blob",
                     .summary = "The blobs in an Azure Storage container. Each page of 5,000 is a billed call, and may "
                                "take 30 s.\n\n"
                                "Unlike KEDA: spate stops at 20 pages, and the count so far then scales out but never "
                                "in; a `blobPrefix` that ends with the delimiter does not get a second one.",
                     .interval = 30s,
                     .tested_on = "Azurite, Microsoft's emulator; pod identity on a stand-in",
                     .make = [] { return std::make_unique<AzureBlob>(); },
                     .traits = kCountsWaitingItems});
}

}  // namespace spate::sources
