#include "python/interpreter.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace kgen::python {
namespace {

/// A thread needs microseconds to leave kgen, unless a framework's code blocks it.
constexpr std::chrono::seconds kLongestWaitAtExit{5};

constexpr std::chrono::milliseconds kSignalInterval{20};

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

/// A static's initialiser would not do, since its lock is held while the import releases the GIL.
nb::handle imported_once(PyObject*& module, const char* name) {
  if (module == nullptr) module = nb::module_::import_(name).release().ptr();
  return module;
}

/// With the GIL released.
void run_signal_handlers() {
  if (!count_this_thread()) stop_for_good();
  const nb::gil_scoped_acquire held;
  const bool raised = PyErr_CheckSignals() != 0;
  --threads_needing_gil;
  if (raised) throw nb::python_error();
}

}  // namespace

nb::tuple tuple_of(std::span<const std::int64_t> numbers) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(numbers)));
  if (!tuple.is_valid()) throw nb::python_error();
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    PyTuple_SET_ITEM(tuple.ptr(), i, nb::int_(numbers[i]).release().ptr());
  }
  return tuple;
}

void* address_from(nb::handle number) {
  if (!PyLong_CheckExact(number.ptr())) refuse_type("an address, as an int", number);
  const std::size_t address = PyLong_AsSize_t(number.ptr());
  if (address == SIZE_MAX && PyErr_Occurred() != nullptr) throw nb::python_error();
  return reinterpret_cast<void*>(address);
}

std::string path_from(nb::handle path) {
  PyObject* converted = nullptr;
  if (PyUnicode_FSConverter(path.ptr(), &converted) == 0) throw nb::python_error();
  return nb::steal<nb::bytes>(converted).c_str();
}

nb::handle frameworks() {
  static constinit PyObject* module = nullptr;
  return imported_once(module, "kgen._frameworks");
}

nb::handle layouts() {
  static constinit PyObject* module = nullptr;
  return imported_once(module, "kgen._layouts");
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

void run_interruptibly(std::function<void()> work) {
  const pid_t process = getpid();
  if (syscall(SYS_gettid) != process) return work();  // Only the main thread handles signals.

  std::packaged_task<void()> task(std::move(work));
  std::future<void> outcome = task.get_future();
  std::thread(std::move(task)).detach();
  while (outcome.wait_for(kSignalInterval) != std::future_status::ready) {
    run_signal_handlers();
    if (getpid() != process) refuse<Unavailable>("a signal handler forked during a compile");
  }
  outcome.get();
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
