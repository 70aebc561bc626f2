#pragma once

#include "sources/gcp/access.h"
#include "sources/http/paging.h"
#include "sources/http/source.h"

namespace spate::gcp {

// A source that reads the newest point of the first time series that Cloud Monitoring finds.
class MonitoringSource : public HttpSource {
 protected:
  struct Point {
    double value = 0;
    std::optional<WallTime> sampled_at;
    std::string gap;  // Why it may be too low.
  };
  using Found = Result<std::optional<Point>>;  // Empty if there is no series.

  // timeSeries.list, over the last `minutes`, or 2. `options` holds further query parameters.
  Task<Found> list(const std::string& filter, int64_t minutes, Url options = {});
  // timeSeries.query, in MQL.
  Task<Found> query(const std::string& text);
  Task<Result<std::string>> own_project() { return access_.project(*services_); }

  Result<Reading> reading_of(const std::string& name, const Found& found) const;
  static void declare_minutes(Params& params, int64_t& minutes);
  void check_project(Params& params, std::string_view name) const;

  // Each type declares these under its own names.
  std::string project_;
  double target_ = 0;
  double activation_ = 0;
  std::optional<double> value_if_null_;
  Access access_;

 private:
  Result<HttpCall> prepare(const SourceContext& context) final;
  // Asks for one page after another until one has a point.
  Task<Found> first_point(HttpCall first, decltype(next_by_query)* next_by);

  Services* services_ = nullptr;
};

}  // namespace spate::gcp
