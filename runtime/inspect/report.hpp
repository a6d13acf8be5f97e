// What `explain` says, and its two forms.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codegen/kernels/explain.hpp"
#include "codegen/kernels/family.hpp"
#include "runtime/inspect/resources.hpp"
#include "runtime/inspect/trace.hpp"

namespace kgen::runtime {

struct KernelReport {
  std::string name;
  std::string key;
  bool cached = false;  ///< Before this report compiled it.
  codegen::Explanation layout;
  codegen::LaunchConfig launch{};
  std::optional<Resources> resources{};
  std::string not_compiled{};  ///< Why there are no resources, if it is for want of a compiler.
};

struct Report {
  std::string arch;
  unsigned multiprocessors;
  std::size_t temporary_bytes;
  std::vector<KernelReport> kernels{};
  std::vector<std::string> costs{};  ///< What keeps the call from being faster.
};

Report make_report(const Trace& trace);

std::string report_text(const Report& report);

/// The last kernel's fields are at the top; the kernels before it are in "staging".
std::string report_json(const Report& report);

}  // namespace kgen::runtime
