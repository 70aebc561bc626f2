#pragma once

#include "sources/values/path.h"

namespace spate {

// An XML path has names, indexes among elements of one name, and a final `#` that counts them.
Result<> check_xml_path(const Path& path);

// The last name may be an attribute's, and the root's may be left out. Errors read as `number_at`'s do.
Result<double> number_in_xml(std::string_view xml, const Path& path);

}  // namespace spate
