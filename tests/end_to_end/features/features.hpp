// The features of the language. features_test.cpp crosses each row with every kernel family and
// every way to run a call, so a new feature needs only a row here.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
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
};

struct Feature {
  std::string name;
  std::string expression;
  void (*reference)(Element&);
  std::vector<std::string> inputs{"x"};   ///< Any of "x" and "s".
  std::vector<std::string> outputs{"y"};  ///< Any of "y" and "z".
  ElementwiseOptions options{};
};

inline std::ostream& operator<<(std::ostream& out, const Feature& feature) {
  return out << feature.expression;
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
      {"conditional_store", "if (x > 0) y = x", [](Element& e) { e.y = e.x > 0 ? e.x : e.y; }},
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
