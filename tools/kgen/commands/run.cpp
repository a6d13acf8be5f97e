#include <fmt/format.h>

#include <chrono>
#include <filesystem>
#include <list>
#include <map>

#include "codegen/types/scalar.hpp"
#include "kgen/inspection.hpp"
#include "runtime/inspect/trace.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/os/file.hpp"
#include "tools/kgen/commands/commands.hpp"
#include "tools/kgen/common/raw_data.hpp"
#include "tools/kgen/common/sample_data.hpp"

namespace kgen::cli {
namespace {

constexpr std::int64_t kPreviewElements = 8;

struct RunResult {
  DeviceProperties device;
  std::vector<std::string> kernels{};
  Counters counters{};
  double ready_seconds = 0;
  double run_seconds = 0;
  /// The first elements of each operand; none for a scalar.
  std::vector<std::vector<std::string>> previews{};
};

/// A buffer for each operand that owns storage: loaded, else seeded for an input, else zero.
std::vector<Buffer> make_storage(const Context& context, const NamedCall& named,
                                 const RunArguments& arguments) {
  std::map<std::size_t, std::string> loaded;
  for (const std::string& text : arguments.loads) {
    const Assignment load(text, "--load", "NAME=FILE");
    const std::size_t i = named.find_view(load.name, "--load");
    const std::size_t owner = named.owners[i];
    if (loaded.contains(owner)) fail("--load: the storage of {} is loaded twice", load.name);
    loaded[owner] =
        load_storage(named.operand(i), named.operand(owner).storage_bytes(), load.value);
  }

  std::vector<Buffer> buffers(named.size());
  for (std::size_t i = 0; i < named.size(); ++i) {
    const std::size_t owner = named.owners[i];
    Buffer& buffer = buffers[owner];
    const auto file = loaded.find(owner);
    const std::size_t bytes =
        file != loaded.end() ? file->second.size() : named.operand(owner).storage_bytes();
    if (!buffer.empty() || bytes == 0) continue;
    buffer = context.allocate(bytes);
    if (file != loaded.end()) {
      buffer.upload(file->second.data(), bytes);
    } else if (i < named.call.inputs.size()) {
      fill_input(context, buffer.data(), bytes, named.call, i,
                 std::uint64_t{arguments.seed} * kMaxOperands + i);
    } else {
      context.memset8(buffer.data(), 0, bytes);
    }
  }
  return buffers;
}

std::vector<std::string> preview(const Context& context, const View* view) {
  std::vector<std::string> values;
  if (view == nullptr) return values;
  const auto size = static_cast<std::int64_t>(size_of(view->dtype()));
  for (std::int64_t index = 0; index < std::min(view->size(), kPreviewElements); ++index) {
    std::int64_t offset = 0;
    std::int64_t rest = index;
    for (std::size_t axis = view->rank(); axis-- > 0; rest /= view->shape()[axis]) {
      offset += rest % view->shape()[axis] * view->strides()[axis];
    }
    Scalar::Bits element{};
    context.copy_bytes(element.data(), static_cast<const std::byte*>(view->data()) + offset * size,
                       static_cast<std::size_t>(size));
    values.push_back(codegen::format_number(Scalar(view->dtype(), element.data())));
  }
  return values;
}

/// Where the code came from: the slowest tier that was needed.
const char* origin_of(const Counters& counters) {
  if (counters.compiled > 0) return "compiled";
  if (counters.remote_hits > 0) return "remote";
  if (counters.disk_hits > 0) return "disk";
  return counters.bundle_hits > 0 ? "bundle" : "none";
}

void print_run_json(const NamedCall& named, const RunResult& result) {
  Json previews = Json::object();
  for (std::size_t i = 0; i < named.size(); ++i) {
    if (!named.operand(i).scalar) previews[named.operand(i).name] = result.previews[i];
  }
  print_text("{}\n", one_line({{"device", name_of(result.device.device)},
                               {"device_name", result.device.name},
                               {"kernels", result.kernels},
                               {"origin", origin_of(result.counters)},
                               {"compiled", result.counters.compiled},
                               {"fallbacks", result.counters.fallbacks},
                               {"ready_seconds", result.ready_seconds},
                               {"run_seconds", result.run_seconds},
                               {"preview", previews}}));
}

void print_run_text(const NamedCall& named, const RunResult& result) {
  print_text("device  {}{}\n", name_of(result.device.device),
             result.device.device.is_cuda() ? " (" + result.device.name + ")" : "");
  if (result.kernels.empty()) {
    print_text("kernel  none: the call is empty\n");
    return;
  }
  print_text("kernel  {}{}\n", fmt::join(result.kernels, ", "),
             result.counters.fallbacks > 0 ? " (not at hand, so the general kernel ran)" : "");
  print_text("code    {}{}, ready in {:.1f} ms\n", result.counters.compiled > 0 ? "" : "from ",
             origin_of(result.counters), result.ready_seconds * 1e3);
  print_text("time    {:.3f} ms\n", result.run_seconds * 1e3);
  for (std::size_t i = 0; i < named.size(); ++i) {
    const codegen::OperandSpec& operand = named.operand(i);
    if (operand.scalar) continue;
    const View view(nullptr, operand.dtype, operand.shape, Device::host());
    print_text("{:<7} {}{}\n", operand.name, fmt::join(result.previews[i], "  "),
               view.size() > kPreviewElements ? "  ..." : "");
  }
}

Device choose_device(const std::string& asked) {
  if (!asked.empty()) return parse_device(asked);
  if (!gpus().empty()) return Device::cuda(0);
  note("no GPU found, so using the host device");
  return Device::host();
}

}  // namespace

int run_command(const RunArguments& arguments) {
  const NamedCall named = arguments.call.parse();
  const Elementwise& operation = named.call.operation;
  const Engine engine;
  // This also refuses a bad call before any memory is allocated or any file is read.
  const codegen::OwnedOperands unbound = named.bind_placeholders();
  const Inspection inspection(engine, operation, unbound.inputs, unbound.outputs, {"host"});

  std::vector<std::size_t> saved;
  std::list<AtomicFile> files;
  std::map<std::filesystem::path, std::size_t> owner_by_file;
  for (const std::string& text : arguments.saves) {
    const Assignment save(text, "--save", "NAME=FILE");
    saved.push_back(named.owners[named.find_view(save.name, "--save")]);
    check_save_path(save.value);
    std::error_code error;
    const std::filesystem::path file =
        std::filesystem::weakly_canonical(std::filesystem::absolute(save.value), error);
    if (!error && !std::filesystem::is_other(file, error) &&
        owner_by_file.emplace(file, saved.back()).first->second != saved.back()) {
      fail("--save: two operands would be saved to {}", save.value);
    }
    try {
      files.emplace_back(save.value, AtomicFile::Existing::Respect);
    } catch (const FileError& cause) {
      throw InvalidArgument(cause.what());
    }
  }

  const Context context(engine, choose_device(arguments.device));
  const std::vector<Buffer> buffers = make_storage(context, named, arguments);
  std::vector<void*> storage;
  for (const std::size_t owner : named.owners) storage.push_back(buffers[owner].data());
  const codegen::OwnedOperands bound = named.call.bind(storage, context.device());

  RunResult result{context.properties()};
  for (const runtime::KernelRequest& request : runtime::Trace::of(inspection).requests) {
    result.kernels.push_back(request.program.name);
  }
  for (const Input& input : bound.inputs) result.previews.push_back(preview(context, input.view()));

  // Preparing loads the kernel, which keeps the compile out of the time of the run.
  const auto asked = std::chrono::steady_clock::now();
  const Prepared loaded = context.prepare(operation, bound.inputs, bound.outputs);
  result.ready_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - asked).count();
  const Event start = context.record_event();
  context.run(operation, bound.inputs, bound.outputs);
  result.run_seconds = context.record_event().since(start).count();
  try {
    context.synchronize();
  } catch (const CheckFailed& failure) {
    if (codegen::Operation::of(operation).indexed == 0 || !arguments.loads.empty()) throw;
    fail<CheckFailed>("{}. The inputs were samples; give your own with --load NAME=FILE",
                      failure.what());
  }
  result.counters = engine.counters();
  for (const View& output : bound.outputs) result.previews.push_back(preview(context, &output));

  auto owner = saved.begin();
  for (AtomicFile& file : files) {
    const Buffer& buffer = buffers[*owner++];
    std::string bytes(buffer.size(), '\0');
    if (!buffer.empty()) buffer.download(bytes.data(), bytes.size());
    file.file().append(bytes);
  }
  for (AtomicFile& file : files) file.publish();

  arguments.json ? print_run_json(named, result) : print_run_text(named, result);
  return kDone;
}

}  // namespace kgen::cli
