// What the commands that take a CALL have in common.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/manifest/notation.hpp"
#include "kgen/context.hpp"
#include "kgen/inspection.hpp"

namespace kgen::cli {

/// A call whose operands all have names, and are numbered inputs first.
struct NamedCall {
  codegen::CallSpec call;
  /// For each operand, the one whose storage it lies in: itself, unless `--share` says otherwise.
  std::vector<std::size_t> owners;

  std::size_t size() const noexcept { return owners.size(); }
  const codegen::OperandSpec& operand(std::size_t i) const;

  /// The number of the view with this name. `option` goes into the error message.
  std::size_t find_view(std::string_view name, std::string_view option) const;

  /// Views over made-up addresses.
  codegen::OwnedOperands bind_placeholders() const;
};

struct CallArguments {
  codegen::CallText text;
  std::vector<std::string> shares;

  NamedCall parse() const;
};

/// Splits an option's "name=value". `form` is how it should look, for the error.
struct Assignment {
  Assignment(std::string_view text, std::string_view option, std::string_view form);

  std::string name;
  std::string value;
};

/// Reads "host", "cuda" or "cuda:N".
Device parse_device(std::string_view text);

/// With no `arch`, it is the first GPU, or sm_90 if there is none.
InspectionTarget choose_target(const std::string& arch);

/// What `--arch` would say for this device.
std::string arch_name(const DeviceProperties& device);

}  // namespace kgen::cli
