#include "python/interpreter.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace kgen::python {
namespace {

/// A thread needs microseconds to leave kgen, unless a framework's code blocks it.
constexpr std::chrono::seconds kLongestWaitAtExit{5};

/// The threads inside kgen that hold the GIL, or will ask for it without looking at `closed` first.
constinit std::atomic<int> threads_needing_gil{0};
constinit std::atomic<bool> closed{false};
constinit thread_local bool is_exiting_thread = false;
constinit thread_local int nesting = 0;

[[noreturn]] void stop_for_good() noexcept {
  for (;;) pause();
}

/// False if the thread is too late.
bool count_this_thread() noexcept {
  ++threads_needing_gil;
  if (!closed || is_exiting_thread) return true;
  --threads_needing_gil;
  return false;
}

void close_to_other_threads(void* /*unused*/) noexcept {
  if (!is_exiting_thread) return;  // The exit handlers were cleared, not run.
  closed = true;
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitAtExit;
  while (threads_needing_gil > 0 && std::chrono::steady_clock::now() < deadline) {
    const nb::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

nb::handle frameworks() {
  // Not an initialiser, whose lock would be held while the import releases the GIL.
  static constinit PyObject* module = nullptr;
  if (module == nullptr) module = nb::module_::import_("kgen._frameworks").release().ptr();
  return module;
}

InsideKgen::InsideKgen() noexcept {
  if (nesting++ > 0 || count_this_thread()) return;
  PyEval_SaveThread();
  stop_for_good();
}

InsideKgen::~InsideKgen() {
  if (--nesting == 0) --threads_needing_gil;
}

ReleasedGil::ReleasedGil() noexcept : thread_(PyEval_SaveThread()) {
  --threads_needing_gil;
}

ReleasedGil::~ReleasedGil() {
  if (!count_this_thread()) stop_for_good();
  PyEval_RestoreThread(thread_);
}

nb::list to_list(nb::handle iterable) {
  PyObject* list = nullptr;
  try {
    list = PySequence_List(iterable.ptr());
  } catch (...) {
    stop_for_good();  // C code throws nothing, so this is CPython ending the thread.
  }
  if (list == nullptr) throw nb::python_error();
  return nb::steal<nb::list>(list);
}

void in_forked_child(void (*callback)()) {
  nb::module_::import_("os").attr("register_at_fork")(nb::arg("after_in_child") =
                                                          nb::cpp_function(callback));
}

void watch_exit() {
  // Other exit handlers may still wait for a thread that uses kgen. A handler's argument is
  // destroyed after the last of them has run, and before daemon threads are ended.
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([](nb::handle /*capsule*/) { is_exiting_thread = true; }),
      nb::capsule(&closed, close_to_other_threads));
  in_forked_child([] { threads_needing_gil = nesting > 0 ? 1 : 0; });
  // Whatever a daemon thread refers to is never freed, and that is no fault.
  nb::set_leak_warnings(false);
}

}  // namespace kgen::python
