#include "runtime/user_kernels/source_module.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "codegen/types/dtype.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kgen::runtime {
namespace {

constexpr unsigned kMaxBlocksX = 0x7fffffff;
constexpr unsigned kMaxBlocksYZ = 65535;
constexpr unsigned kMaxThreadsZ = 64;

/// Launches with more arguments than this keep their addresses on the heap.
constexpr std::size_t kInlineArguments = 32;

/// Such as "ns::scale<float>(float*)", or the symbol itself if it is not mangled.
std::string demangled(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (text == nullptr) return symbol;
  std::string_view name = text.get();
  if (name.starts_with("void ")) name.remove_prefix(5);  // A template's name has its return type.
  return std::string(name);
}

std::string_view without_parameters(std::string_view name) {
  if (!name.ends_with(')')) return name;
  int depth = 0;
  for (std::size_t i = name.size(); i-- > 0;) {
    if (name[i] == ')') ++depth;
    if (name[i] == '(' && --depth == 0) return name.substr(0, i);
  }
  return name;
}

std::size_t argument_size(const Argument& argument) {
  switch (argument.kind()) {
    case Argument::Kind::Scalar:
      return size_of(argument.scalar().dtype());
    case Argument::Kind::Struct:
      return argument.struct_size();
    default:
      return sizeof(void*);
  }
}

bool fits(const Argument& argument, PtxParameter parameter) {
  if (argument_size(argument) != parameter.size) return false;
  if (parameter.kind == PtxParameter::Kind::Bytes || argument.kind() == Argument::Kind::Struct) {
    return true;
  }
  // Floats narrower than 32 bits are passed as integers.
  const bool is_float = argument.kind() == Argument::Kind::Scalar && parameter.size >= 4 &&
                        codegen::info(argument.scalar().dtype()).kind >= codegen::DtypeKind::Float;
  return is_float == (parameter.kind == PtxParameter::Kind::Float);
}

std::string describe_argument(const Argument& argument) {
  switch (argument.kind()) {
    case Argument::Kind::Scalar:
      return fmt::format("a scalar of dtype {}", kgen::name_of(argument.scalar().dtype()));
    case Argument::Kind::Struct:
      return fmt::format("a struct of {} bytes", argument.struct_size());
    default:
      return "a pointer";
  }
}

std::string describe_parameter(PtxParameter parameter) {
  switch (parameter.kind) {
    case PtxParameter::Kind::Float:
      return fmt::format("a {}-bit float", 8 * parameter.size);
    case PtxParameter::Kind::Integer:
      return fmt::format("a {}-bit integer{}", 8 * parameter.size,
                         parameter.size == sizeof(void*) ? " or a pointer" : "");
    default:
      return fmt::format("{} bytes", parameter.size);
  }
}

void check_launch_arguments(const SourceModule::Function& function, List<Argument> arguments) {
  const std::vector<PtxParameter>& parameters = function.entry.parameters;
  if (arguments.size() != parameters.size()) {
    fail("{} takes {} arguments, not {}", function.name, parameters.size(), arguments.size());
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (fits(arguments[i], parameters[i])) continue;
    fail("{}: argument {} must be {}, not {}", function.name, i, describe_parameter(parameters[i]),
         describe_argument(arguments[i]));
  }
}

void check_grid(const SourceModule::Function& function, const Grid& grid,
                const DeviceProperties& device) {
  const auto& [blocks, threads, shared_bytes] = grid;
  if (blocks.x > kMaxBlocksX || blocks.y > kMaxBlocksYZ || blocks.z > kMaxBlocksYZ) {
    fail("{}: a grid of {} x {} x {} blocks is over the limit of {} x {} x {}", function.name,
         blocks.x, blocks.y, blocks.z, kMaxBlocksX, kMaxBlocksYZ, kMaxBlocksYZ);
  }
  const double count = static_cast<double>(threads.x) * threads.y * threads.z;
  if (count == 0 || count > function.loaded.max_threads || threads.z > kMaxThreadsZ) {
    fail("{}: a block of {} x {} x {} threads must have 1 to {} in all, and at most {} along z",
         function.name, threads.x, threads.y, threads.z, function.loaded.max_threads, kMaxThreadsZ);
  }
  if (shared_bytes > device.shared_bytes_per_block) {
    fail("{}: {} bytes of shared memory are over the device's limit of {}", function.name,
         shared_bytes, device.shared_bytes_per_block);
  }
}

}  // namespace

SourceModule::SourceModule(const CallScope& scope, std::string_view source, bool fast_math,
                           const Image& image)
    : backend_(scope.state().backend),
      epoch_(scope.epoch()),
      source_(source),
      fast_math_(fast_math),
      code_(backend_->load(scope.queue(), image)) {
  std::vector<std::string> full_names;
  for (PtxEntry& entry : read_ptx_entries(image.ptx)) {
    const Code::Function loaded = code_->function(entry.symbol);
    full_names.push_back(demangled(entry.symbol));
    functions_.push_back({full_names.back(), std::move(entry), loaded});
  }
  for (Function& function : functions_) {
    const std::string plain(without_parameters(function.name));
    const auto same = [&](const std::string& other) { return without_parameters(other) == plain; };
    if (std::count_if(full_names.begin(), full_names.end(), same) == 1) function.name = plain;
  }
}

bool SourceModule::serves(const CallScope& scope) const noexcept {
  return backend_.get() == &scope.backend() && epoch_ == scope.epoch();
}

const SourceModule::Function* SourceModule::find(std::string_view name) const noexcept {
  for (const Function& function : functions_) {
    if (function.name == name || function.entry.symbol == name) return &function;
  }
  return nullptr;
}

const SourceModule::Function& SourceModule::get(std::string_view name) const {
  if (const Function* const function = find(name)) return *function;
  std::string known;
  for (const Function& function : functions_) known += (known.empty() ? "" : ", ") + function.name;
  fail("the module has no __global__ function {}; it has {}", quoted_excerpt(name),
       known.empty() ? "none" : known);
}

void SourceModule::launch(const CallScope& scope, const Function& function, const Grid& grid,
                          List<Argument> arguments) const {
  check_launch_arguments(function, arguments);
  check_grid(function, grid, backend_->properties());
  if (grid.blocks.x == 0 || grid.blocks.y == 0 || grid.blocks.z == 0) return;

  // cuLaunchKernel takes the address of each argument, so pointer arguments need storage too.
  const std::size_t count = arguments.size();
  std::array<const void*, 2 * kInlineArguments> few;
  std::vector<const void*> many(count > kInlineArguments ? 2 * count : 0);
  const void** const addresses = many.empty() ? few.data() : many.data();
  const void** const pointers = addresses + count;
  for (std::size_t i = 0; i < count; ++i) {
    const Argument& argument = arguments[i];
    pointers[i] = argument.address();
    addresses[i] = &pointers[i];
    if (argument.kind() == Argument::Kind::Scalar) addresses[i] = argument.scalar().bits().data();
    if (argument.kind() == Argument::Kind::Struct) addresses[i] = argument.address();
  }
  backend_->launch(scope.queue(), code_,
                   {function.loaded.handle, grid, const_cast<void**>(addresses), 0, false});
}

std::shared_ptr<SourceModule> ModuleCache::load(const CallScope& scope, std::string_view source,
                                                bool fast_math) {
  const std::uint64_t hash = hash_bytes(source.data(), source.size());
  const auto same = [&](const SourceModule& other) {
    return other.serves(scope) && other.source() == source && other.fast_math() == fast_math;
  };
  std::unique_lock lock(mutex_);
  if (auto module = modules_.find(hash, same)) {
    hits_.count_hit();
    return module;
  }
  lock.unlock();
  const KernelRequest request = request_for({std::string(source), fast_math});
  auto module =
      engine_.load_kernel(request, scope.backend().target(), [&](const KernelLookup& lookup) {
        return std::make_shared<SourceModule>(scope, source, fast_math, *lookup.image);
      });
  lock.lock();
  if (auto first = modules_.find(hash, same)) return first;
  if (modules_.insert(hash, module) != nullptr) scope.backend().expect_evictions();
  return module;
}

}  // namespace kgen::runtime
