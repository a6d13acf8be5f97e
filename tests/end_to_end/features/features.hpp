// The features of the language. features_test.cpp crosses each row with every kernel family and
// every way to run a call, so a new feature needs only a row here.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "kgen/elementwise.hpp"

namespace kgen::test {

/// One element of a two-dimensional call, as a feature's reference sees it. All operands are i32.
struct Element {
  std::int64_t index;
  std::array<std::int64_t, 2> coord;
  std::int32_t x;  ///< From an array, within -1000 to 1000.
  std::int32_t s;  ///< A scalar, which changes from call to call.
  std::int64_t y;  ///< The outputs, which hold their old values until they are assigned.
  std::int64_t z;
  bool check_failed = false;
  std::vector<std::int32_t> row{};  ///< For a reduction: the values of `x` along its axis.

  /// The indexed input, which has `kTableSize` elements.
  static constexpr std::int32_t kTableSize = 50;
  static constexpr std::int32_t t(std::int64_t i) { return static_cast<std::int32_t>(i * i - 700); }
};

struct Feature {
  std::string name;
  std::string expression;
  void (*reference)(Element&);
  std::vector<std::string> inputs{"x"};   ///< Any of "x", "s" and "t[]".
  std::vector<std::string> outputs{"y"};  ///< Any of "y" and "z", or "z[][]".
  ElementwiseOptions options{};
  std::optional<int> axis{};  ///< 0 or 1, for a reduction.
};

inline std::ostream& operator<<(std::ostream& out, const Feature& feature) {
  return out << feature.expression;
}

/// Word `counter % 4` of Philox4x32-10.
inline std::uint32_t philox_word(std::uint32_t seed, std::uint32_t counter) {
  std::array<std::uint32_t, 4> c{counter / 4, 0, 0, 0};
  for (std::uint32_t round = 0; round < 10; ++round) {
    const std::uint64_t left = std::uint64_t{0xD2511F53} * c[0];
    const std::uint64_t right = std::uint64_t{0xCD9E8D57} * c[2];
    c = {static_cast<std::uint32_t>(right >> 32) ^ c[1] ^ (seed + round * 0x9E3779B9),
         static_cast<std::uint32_t>(right),
         static_cast<std::uint32_t>(left >> 32) ^ c[3] ^ (round * 0xBB67AE85),
         static_cast<std::uint32_t>(left)};
  }
  return c[counter % 4];
}

inline std::vector<Feature> features() {
  return {
      {"index", "y = x + index", [](Element& e) { e.y = e.x + e.index; }},
      {"coord", "y = x + 7 * coord(0) - coord(-1)",
       [](Element& e) { e.y = e.x + 7 * e.coord[0] - e.coord[1]; }},
      {"check", "y = 1; kgen_check(x < 900); y = x",
       [](Element& e) {
         e.check_failed = e.x >= 900;
         e.y = e.check_failed ? 1 : e.x;
       }},
      {.name = "preamble_and_macros",
       .expression = "#define TWICE(v) (2 * (v))\ny = TWICE(JOIN(at_, least)(spread(x).high, 0))",
       .reference = [](Element& e) { e.y = 2 * std::max(e.x + 1, 0); },
       .options = {.preamble = "#define JOIN(a, b) a##b\n"
                               "struct Range { int low, high; };\n"
                               "__device__ Range spread(int v) { return {v - 1, v + 1}; }\n"
                               "__device__ int at_least(int a, int b) { return max(a, b); }"}},
      {.name = "scalars_and_several_outputs",
       .expression = "y = s * x; z = s - x",
       .reference =
           [](Element& e) {
             e.y = e.s * e.x;
             e.z = e.s - e.x;
           },
       .inputs = {"s", "x"},
       .outputs = {"y", "z"}},
      {.name = "rows_with_index_coord_and_a_check",
       .expression = "const i64 t = sum(x + coord(1)); kgen_check(x != s); y = t + index + x",
       .reference =
           [](Element& e) {
             const auto n = std::ssize(e.row);
             e.check_failed = e.x == e.s;
             if (e.check_failed) return;
             e.y = std::accumulate(e.row.begin(), e.row.end(), n * (n - 1) / 2) + e.index + e.x;
           },
       .inputs = {"x", "s"},
       .axis = 1},
      {.name = "exact_columns_in_two_passes",
       .expression = "if (x > 0) y = x; z = sum(x == amax(x) ? s : 0)",
       .reference =
           [](Element& e) {
             if (e.x > 0) e.y = e.x;
             e.z = e.s * std::count(e.row.begin(), e.row.end(),
                                    *std::max_element(e.row.begin(), e.row.end()));
           },
       .inputs = {"x", "s"},
       .outputs = {"y", "z"},
       .options = {.exact = true},
       .axis = 0},
      {"conditional_store", "if (x > 0) y = x", [](Element& e) { e.y = e.x > 0 ? e.x : e.y; }},
      {.name = "random_numbers",
       .expression = "y = x + i32(random_bits(s + 1000, index) >> 8)",
       .reference =
           [](Element& e) {
             e.y = e.x +
                   std::int64_t{philox_word(e.s + 1000, static_cast<std::uint32_t>(e.index)) >> 8};
           },
       .inputs = {"x", "s"}},
      {.name = "indexed_input",
       .expression =
           "y = t[(x + 990) / 20 % t.extent(0) - (x < -990)] + extent(0) / (coord(0) + 99)",
       .reference =
           [](Element& e) {
             e.check_failed = e.x < -990;
             e.y = e.check_failed ? 0 : Element::t((e.x + 990) / 20 % Element::kTableSize);
           },
       .inputs = {"t[]", "x"}},
      {.name = "indexed_output",
       .expression = "y = x; if (x > 0) z[coord(0)][coord(1)] += x; else z[coord(0)][coord(1)] = 1",
       .reference =
           [](Element& e) {
             e.y = e.x;
             e.z = e.x > 0 ? e.z + e.x : 1;
           },
       .outputs = {"z[][]", "y"}},
      {.name = "exact_with_all_the_others",
       .expression = "kgen_check(x != s); if (x % 2 == 0) y = halve(x) + index; z = s * coord(1)",
       .reference =
           [](Element& e) {
             e.check_failed = e.x == e.s;
             if (e.check_failed) return;
             if (e.x % 2 == 0) e.y = e.x / 2 + e.index;
             e.z = e.s * e.coord[1];
           },
       .inputs = {"x", "s"},
       .outputs = {"y", "z"},
       .options = {.preamble = "#define halve(v) ((v) / 2)", .exact = true}},
  };
}

}  // namespace kgen::test
