// An export as files: launch.json and the cubins. docs/shipping.md describes the keys.
#pragma once

#include <string>

#include "runtime/deploy/export.hpp"

namespace kgen::runtime {

std::string launch_json(const Export& exported);

/// As ExportedCall::save.
void save_export(const Export& exported, const std::string& folder);

}  // namespace kgen::runtime
