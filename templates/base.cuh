// What every kernel starts with.
#pragma once

namespace kgen {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

// One element of an output. It is stored only if the expression assigned it.
template <class T>
struct Slot {
  T value;
  bool assigned;
};

}  // namespace kgen
