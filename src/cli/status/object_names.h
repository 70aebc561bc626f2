#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/status/query.h"
#include "spec/objects/object_meta.h"

namespace spate {

// Finds the objects that a user means by a name typed after `spate status` or `spate explain`: NAME, KIND/NAME or
// NAMESPACE/NAME, of a ScaledObject or ScaledJob, or else of the workload that one scales. If nothing matches, the
// error suggests another namespace or a similar name.
Task<Result<std::vector<Json>>> rows_named(const StatusQuery& query, const std::vector<Json>& rows, std::string typed);

struct NamedObject {
  Json row;
  std::vector<std::string> notices;  // Of the listing that the row comes from.
};
// Lists the objects, and finds the only one that `typed` can mean. Unless `namespace_is_given`, a namespace in `typed`
// takes the place of the query's.
Task<Result<NamedObject>> one_named(const StatusQuery& query, std::string typed, bool namespace_is_given);

// Reads [KIND/][NAMESPACE/]NAME where there is no listing to look in. The kind is ScaledObject unless it is typed, and
// the namespace is `ns`, which may be empty.
Result<ObjectMeta> parse_object_name(const std::string& typed, std::string ns);

// Whether `typed` names the row's object itself, as opposed to its target.
bool is_named(JsonView row, std::string_view typed);
// The name to print for a row, which `rows_named` also accepts: a ScaledJob has its kind in front.
std::string short_name(JsonView row);

}  // namespace spate
