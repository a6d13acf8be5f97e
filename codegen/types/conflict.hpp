// Whether any of many calls writes memory that another of them uses.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "kgen/operand.hpp"

namespace kgen::codegen {

struct ViewUse {
  const View* view;  ///< Not empty.
  std::size_t call;
  bool writes;
};

struct Conflict {
  std::size_t first_call;
  std::size_t second_call;
};

/// Two calls whose views may share a byte that one of them writes. It takes time near linear for
/// separate arrays, and for the rows, columns or blocks of one array.
std::optional<Conflict> find_conflict(std::span<const ViewUse> uses);

}  // namespace kgen::codegen
