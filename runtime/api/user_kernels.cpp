// The caller's own kernels.
#include <algorithm>
#include <limits>

#include "kgen/context.hpp"
#include "runtime/api/context_state.hpp"
#include "support/fail.hpp"

namespace kgen {
namespace {

using runtime::CallScope;
using runtime::SourceModule;

/// Fills a GPU whatever the kernel's use of registers.
constexpr unsigned kOwnKernelThreads = 256;

void require_gpu(Device device) {
  if (!device.is_cuda()) {
    fail<Unavailable>("your own CUDA source runs only on a GPU; the host device runs expressions");
  }
}

/// The module itself or, in another context or after a reset, its source loaded again.
std::shared_ptr<SourceModule> loaded_for(const CallScope& scope,
                                         const std::shared_ptr<SourceModule>& module) {
  if (module->serves(scope)) return module;
  require_gpu(scope.backend().device());
  return runtime::ContextState::of(scope).modules.load(scope, module->source(),
                                                       module->fast_math());
}

Grid grid_for(const SourceModule::Function& function, std::int64_t elements) {
  const unsigned threads = std::min(kOwnKernelThreads, function.loaded.max_threads);
  const std::int64_t most = std::int64_t{std::numeric_limits<std::int32_t>::max()} * threads;
  if (elements < 0 || elements > most) {
    fail("{}: {} elements are not within 0 to {}", function.name, elements, most);
  }
  return {{static_cast<unsigned>((elements + threads - 1) / threads)}, {threads}};
}

}  // namespace

Module Context::compile(std::string_view source, bool fast_math) const {
  require_gpu(device());
  const CallScope scope(*stream_, borrowed_);
  return Module(runtime::ContextState::of(scope).modules.load(scope, source, fast_math));
}

void Context::launch(const Module& module, std::string_view function, const Grid& grid,
                     List<Argument> arguments) const {
  const CallScope scope(*stream_, borrowed_);
  const auto loaded = loaded_for(scope, module.module_);
  loaded->launch(scope, loaded->get(function), grid, arguments);
}

void Context::launch(const Module& module, std::string_view function, std::int64_t elements,
                     List<Argument> arguments) const {
  const CallScope scope(*stream_, borrowed_);
  const auto loaded = loaded_for(scope, module.module_);
  const SourceModule::Function& found = loaded->get(function);
  loaded->launch(scope, found, grid_for(found, elements), arguments);
}

std::vector<std::string> Module::functions() const {
  std::vector<std::string> names;
  for (const SourceModule::Function& function : module_->functions())
    names.push_back(function.name);
  return names;
}

bool Module::has(std::string_view function) const {
  return module_->find(function) != nullptr;
}

}  // namespace kgen
