#include "tools/kgen/common/call_arguments.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "codegen/types/view.hpp"
#include "runtime/device/target.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"
#include "tools/kgen/common/output.hpp"

namespace kgen::cli {
namespace {

/// A bare word cannot be an expression, which must assign something.
bool is_one_word(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  });
}

}  // namespace

const codegen::OperandSpec& NamedCall::operand(std::size_t i) const {
  return i < call.inputs.size() ? call.inputs[i] : call.outputs[i - call.inputs.size()];
}

std::size_t NamedCall::find_view(std::string_view name, std::string_view option) const {
  std::string names;
  for (std::size_t i = 0; i < size(); ++i) {
    if (operand(i).name == name) {
      if (operand(i).scalar) fail("{}: {} is passed by value, so it has no storage", option, name);
      return i;
    }
    names += (i > 0 ? ", " : "") + operand(i).name;
  }
  fail("{}: no operand is named {}; there are {}", option, quoted_excerpt(name), names);
}

codegen::OwnedOperands NamedCall::bind_placeholders() const {
  std::vector<void*> storage;
  for (const std::size_t owner : owners) storage.push_back(codegen::placeholder_address(owner));
  return call.bind(storage, Device::host());
}

NamedCall CallArguments::parse() const {
  codegen::CallText typed = text;
  typed.is_builtin = is_one_word(trimmed(text.operation));
  NamedCall named{codegen::parse_call(typed), {}};
  codegen::complete_names(named.call.inputs, "in");
  codegen::complete_names(named.call.outputs, "out");
  named.owners.resize(text.inputs.size() + text.outputs.size());
  std::iota(named.owners.begin(), named.owners.end(), 0);

  for (std::size_t i = 0; i < named.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const std::string& name = named.operand(i).name;
      if (name == named.operand(j).name) fail("two operands are named {}", quoted_excerpt(name));
    }
  }
  for (const std::string& share : shares) {
    const Assignment pair(share, "--share", "NAME=NAME");
    std::size_t from = named.owners[named.find_view(pair.name, "--share")];
    std::size_t to = named.owners[named.find_view(pair.value, "--share")];
    if (named.operand(from).storage_bytes() > named.operand(to).storage_bytes())
      std::swap(from, to);
    std::replace(named.owners.begin(), named.owners.end(), from, to);
  }
  return named;
}

Assignment::Assignment(std::string_view text, std::string_view option, std::string_view form) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos || equals + 1 == text.size()) {
    fail("{} takes {}, not {}", option, form, quoted_excerpt(text));
  }
  name = trimmed(text.substr(0, equals));
  value = text.substr(equals + 1);
}

Device parse_device(std::string_view text) {
  const std::string name = lower_case(trimmed(text));
  if (name == "host" || name == "cpu") return Device::host();
  if (name == "cuda") return Device::cuda(0);
  if (constexpr std::string_view kPrefix = "cuda:"; name.starts_with(kPrefix)) {
    int ordinal = 0;
    const char* const end = name.data() + name.size();
    const auto read = std::from_chars(name.data() + kPrefix.size(), end, ordinal);
    if (read.ec == std::errc() && read.ptr == end && ordinal >= 0) return Device::cuda(ordinal);
  }
  fail("--device takes host or cuda:N, not {}", quoted_excerpt(text));
}

InspectionTarget choose_target(const std::string& arch) {
  if (!arch.empty()) return {arch};
  const std::vector<DeviceProperties> found = gpus();
  if (!found.empty()) return {arch_name(found[0]), found[0].multiprocessors};
  note("no GPU and no --arch, so using sm_90");
  return {"sm_90"};
}

std::string arch_name(const DeviceProperties& device) {
  return runtime::Target::sm(device.architecture).name();
}

}  // namespace kgen::cli
