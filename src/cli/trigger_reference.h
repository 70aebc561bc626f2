#pragma once

#include "engine/source.h"

// What the trigger types declare, put into words.
namespace spate {

std::string describe_types(const SourceCatalog& catalog);
std::string describe_type(const SourceType& type);
// docs/triggers.md
std::string markdown_reference(const SourceCatalog& catalog);

}  // namespace spate
