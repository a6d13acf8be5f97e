// Living inside the interpreter: errors, the GIL, exit and fork.
#pragma once

#include <fmt/core.h>
#include <nanobind/nanobind.h>

#include <utility>

#include "kgen/error.hpp"

namespace kgen::python {

namespace nb = nanobind;

template <class E = InvalidArgument, class... Args>
[[noreturn, gnu::cold]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw E(fmt::format(format, std::forward<Args>(args)...));
}

/// A name for attribute look-ups. It is never freed.
inline nb::handle interned(const char* name) {
  return PyUnicode_InternFromString(name);
}

/// The module `kgen._frameworks`.
nb::handle frameworks();

/// Marks a thread as inside kgen. Any function that may run Python code or release the GIL has one.
///
/// At exit, CPython ends a daemon thread by unwinding its stack when it next asks for the GIL,
/// which aborts the process if that stack has C++ frames. So just before then, the exiting thread
/// waits for the marked threads to leave kgen or to reach `without_gil`, where they stop for good.
class InsideKgen {
 public:
  InsideKgen() noexcept;
  InsideKgen(const InsideKgen&) = delete;
  InsideKgen& operator=(const InsideKgen&) = delete;
  ~InsideKgen();
};

/// Releases the GIL for a scope within an InsideKgen.
class ReleasedGil {
 public:
  ReleasedGil() noexcept;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* thread_;
};

template <class Work>
auto without_gil(const Work& work) {
  const ReleasedGil released;
  return work();
}

/// `list(iterable)`, for use outside an InsideKgen: a generator may block, and must not delay exit.
nb::list to_list(nb::handle iterable);

/// Calls `callback`, with the GIL, in each child that Python forks from now on.
void in_forked_child(void (*callback)());

/// Called once, at import.
void watch_exit();

}  // namespace kgen::python
