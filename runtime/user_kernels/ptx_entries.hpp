#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kgen::runtime {

struct PtxParameter {
  /// A pointer is an Integer. A struct, or a value whose type PTX leaves out, is Bytes.
  enum class Kind : std::uint8_t { Integer, Float, Bytes };

  Kind kind;
  std::size_t size;

  friend bool operator==(const PtxParameter&, const PtxParameter&) = default;
};

struct PtxEntry {
  std::string symbol;
  std::vector<PtxParameter> parameters;
};

/// The kernels that PTX from NVRTC defines. Unlike cuFuncGetParamInfo, the PTX tells integers
/// from floats and needs no recent driver.
std::vector<PtxEntry> read_ptx_entries(std::string_view ptx);

}  // namespace kgen::runtime
