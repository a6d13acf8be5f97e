// Living inside the interpreter: errors, the GIL, signals, exit and fork.
#pragma once

#include <fmt/core.h>
#include <nanobind/nanobind.h>

#include <functional>
#include <future>
#include <memory>
#include <span>
#include <string>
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

[[noreturn]] inline void refuse_type(const char* wanted, nb::handle value) {
  throw nb::type_error(
      fmt::format("expected {}, not {}", wanted, nb::inst_name(value).c_str()).c_str());
}

inline bool is_text(nb::handle value, const char* text) noexcept {
  return PyUnicode_Check(value.ptr()) && PyUnicode_CompareWithASCIIString(value.ptr(), text) == 0;
}

inline bool is_sequence(nb::handle value) noexcept {
  return PyTuple_Check(value.ptr()) || PyList_Check(value.ptr());
}

inline std::span<PyObject* const> items_of(nb::handle tuple) noexcept {
  return {PySequence_Fast_ITEMS(tuple.ptr()), static_cast<std::size_t>(Py_SIZE(tuple.ptr()))};
}

nb::tuple tuple_of(std::span<const std::int64_t> numbers);

/// Takes an int that is not negative.
void* address_from(nb::handle number);

/// Takes what `open` does.
std::string path_from(nb::handle path);

/// The modules `kgen._frameworks` and `kgen._layouts`.
nb::handle frameworks();
nb::handle layouts();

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

/// Does slow work, such as compiling, with the GIL already released. On the main thread, Python's
/// signal handlers run meanwhile. If one raises, as Ctrl-C's does, so does this, and the work goes
/// on alone. So it must own all that it uses, and no Python object.
void run_interruptibly(std::function<void()> work);

/// The same with the GIL held, for work with a result.
template <class Work>
auto interruptibly(Work work) {
  const auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
  auto result = task->get_future();
  without_gil([&] { run_interruptibly([task] { (*task)(); }); });
  return result.get();
}

/// `list(iterable)`, for use outside an InsideKgen: a generator may block, and must not delay exit.
nb::list to_list(nb::handle iterable);

/// Calls `callback`, with the GIL, in each child that Python forks from now on.
void in_forked_child(void (*callback)());

/// Called once, at import.
void watch_exit();

}  // namespace kgen::python
