#include "tests/support/fake_driver/machine.hpp"

#include <algorithm>
#include <cstdlib>

#include "runtime/cuda/driver.hpp"

namespace kgen::fake {
namespace {

thread_local bool in_driver = false;
thread_local bool in_callback = false;

Machine& the_machine() {
  static auto* const machine = new Machine();  // Static contexts use it at exit.
  return *machine;
}

std::map<std::string_view, void*> fake_symbols() {
  runtime::cuda::Driver api;
#define KGEN_FORWARD(name, version)                                         \
  api.name = [](auto... args) {                                             \
    return the_machine().call(#name, [&] { the_machine().name(args...); }); \
  };
  KGEN_DRIVER_SYMBOLS(KGEN_FORWARD)
#define KGEN_LIST(name, version) {"cu" #name, reinterpret_cast<void*>(api.name)},
  return {KGEN_DRIVER_SYMBOLS(KGEN_LIST)};
}

CUresult look_up(const char* symbol, void** address, int /*version*/, cuuint64_t /*flags*/,
                 CUdriverProcAddressQueryResult* /*found*/) {
  static const auto symbols = fake_symbols();
  *address = symbols.at(symbol);
  return CUDA_SUCCESS;
}

}  // namespace

Machine& Machine::install() {
  runtime::cuda::substitute_driver(look_up);
  return the_machine();
}

bool Machine::inside_driver() {
  return in_driver;
}

template <class Body>
CUresult Machine::call(std::string_view name, Body body) {
  // Neither of these can be noted for later: the lock is held, or the process is another.
  if (in_callback || (started_by_ != 0 && started_by_ != getpid())) std::abort();

  const std::lock_guard lock(mutex_);
  in_driver = true;
  CUresult result = CUDA_SUCCESS;
  try {
    before_call(name);
    body();
  } catch (CUresult error) {
    result = error;
  }
  in_driver = false;
  return result;
}

void Machine::before_call(std::string_view name) {
  call_ = name;
  ++calls_[std::string(name)];
  if (shut_down_) throw CUresult{CUDA_ERROR_DEINITIALIZED};
  const auto injection = injections_.find(name);
  if (injection != injections_.end() && injection->second.times-- > 0) {
    throw CUresult{injection->second.error};
  }
}

void Machine::call_out(CUhostFn function, void* data) {
  in_callback = true;
  function(data);
  in_callback = false;
}

void Machine::note(std::string_view violation) {
  violations_.push_back(std::string(call_).append(": ").append(violation));
}

void Machine::violate(std::string_view violation, CUresult error) {
  note(violation);
  throw CUresult{error};
}

void Machine::restart(int first, int second) {
  const std::lock_guard lock(mutex_);
  architectures_ = {first, second};
  attributes_.clear();
  calls_.clear();
  injections_.clear();
  violations_.clear();
  ran_.clear();
}

void Machine::set_attribute(CUdevice_attribute attribute, int value) {
  const std::lock_guard lock(mutex_);
  attributes_[attribute] = value;
}

void Machine::fail_next(std::string_view call, CUresult error, int times) {
  const std::lock_guard lock(mutex_);
  injections_[std::string(call)] = {error, times};
}

void Machine::shut_down() {
  const std::lock_guard lock(mutex_);
  shut_down_ = true;
}

void Machine::finish_all_work() {
  const std::lock_guard lock(mutex_);
  for (Stream* stream : streams_) run_until(*stream, stream->end());
  std::erase_if(streams_, [](const Stream* stream) { return !stream->alive(); });
}

std::size_t Machine::calls(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  std::size_t total = 0;
  for (const auto& [call, count] : calls_) total += name.empty() || call == name ? count : 0;
  return total;
}

std::size_t Machine::live(std::string_view kind) const {
  const std::lock_guard lock(mutex_);
  std::size_t total = std::count_if(objects_.begin(), objects_.end(), [&](const auto& object) {
    // An object with no kind needs no destroying.
    return object->alive() && !object->kind.empty() && (kind.empty() || object->kind == kind);
  });
  if (kind.empty()) total += contexts_[0].retains + contexts_[1].retains;
  return total;
}

std::vector<std::string> Machine::violations() const {
  const std::lock_guard lock(mutex_);
  return violations_;
}

std::vector<LaunchRecord> Machine::ran() const {
  const std::lock_guard lock(mutex_);
  return ran_;
}

}  // namespace kgen::fake
