#include <fmt/format.h>

#include <chrono>
#include <list>
#include <map>
#include <memory>

#include "codegen/types/scalar.hpp"
#include "runtime/inspect/trace.hpp"
#include "support/fail.hpp"
#include "tools/kgen/commands/commands.hpp"
#include "tools/kgen/common/call_arguments.hpp"
#include "tools/kgen/common/raw_file.hpp"
#include "tools/kgen/common/sample_data.hpp"

namespace kgen::cli {
namespace {

constexpr std::int64_t kPreviewElements = 8;

struct RunArguments {
  CallArguments call;
  std::string device;
  std::vector<std::string> loads;
  std::vector<std::string> saves;
  unsigned seed = 0;
};

struct RunResult {
  DeviceProperties device;
  std::vector<std::string> kernels{};
  Counters counters{};
  double ready_seconds = 0;
  double run_seconds = 0;
  /// The first elements of each operand; none for a scalar.
  std::vector<std::vector<std::string>> previews{};
};

/// A file must be just the size of a dense array, since any other size means a wrong dtype or
/// shape. Other views may be part of something larger.
std::string load_storage(const codegen::OperandSpec& operand, std::size_t needed,
                         const std::string& path) {
  const View view(nullptr, operand.dtype, operand.shape, operand.strides, Device::host());
  const bool exact = needed == static_cast<std::size_t>(view.size()) * size_of(operand.dtype);
  const std::size_t limit = exact ? needed : 2 * needed + (std::size_t{1} << 26);
  std::string bytes = read_raw_file(path, limit);
  if (bytes.size() < needed || bytes.size() > limit) {
    fail("--load: the storage of {} is {} bytes, but {} has {}", codegen::format_operand(operand),
         needed, path, bytes.size() < needed ? std::to_string(bytes.size()) : "more");
  }
  return bytes;
}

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
      fill_with_samples(context, buffer.data(), bytes, named.operand(i).dtype,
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
    if (!named.operand(i).scalar) previews.set(named.operand(i).name, result.previews[i]);
  }
  print_json(Json::object()
                 .set("device", name_of(result.device.device))
                 .set("device_name", result.device.name)
                 .set("kernels", result.kernels)
                 .set("origin", origin_of(result.counters))
                 .set("compiled", result.counters.compiled)
                 .set("fallbacks", result.counters.fallbacks)
                 .set("ready_seconds", result.ready_seconds)
                 .set("run_seconds", result.run_seconds)
                 .set("preview", previews));
}

void print_run_text(const NamedCall& named, const RunResult& result) {
  fmt::print("device  {}{}\n", name_of(result.device.device),
             result.device.device.is_cuda() ? " (" + result.device.name + ")" : "");
  if (result.kernels.empty()) {
    fmt::print("kernel  none: the call is empty\n");
    return;
  }
  fmt::print("kernel  {}{}\n", fmt::join(result.kernels, ", "),
             result.counters.fallbacks > 0 ? " (not at hand, so the general kernel ran)" : "");
  fmt::print("code    {}{}, ready in {:.1f} ms\n", result.counters.compiled > 0 ? "" : "from ",
             origin_of(result.counters), result.ready_seconds * 1e3);
  fmt::print("time    {:.3f} ms\n", result.run_seconds * 1e3);
  for (std::size_t i = 0; i < named.size(); ++i) {
    const codegen::OperandSpec& operand = named.operand(i);
    if (operand.scalar) continue;
    const View view(nullptr, operand.dtype, operand.shape, Device::host());
    fmt::print("{:<7} {}{}\n", operand.name, fmt::join(result.previews[i], "  "),
               view.size() > kPreviewElements ? "  ..." : "");
  }
}

Device choose_device(const std::string& asked) {
  if (!asked.empty()) return parse_device(asked);
  if (!gpus().empty()) return Device::cuda(0);
  note("no GPU found, so using the host device");
  return Device::host();
}

int run_call(const RunArguments& arguments) {
  const NamedCall named = arguments.call.parse();
  const Elementwise& operation = named.call.operation;
  const Engine engine;
  // This also refuses a bad call before any memory is allocated or any file is read.
  const codegen::BoundOperands nowhere = named.bind_nowhere();
  const Inspection inspection(engine, operation, nowhere.inputs, nowhere.outputs, {"host"});

  std::vector<std::size_t> saved;
  std::list<RawOutput> files;
  for (const std::string& text : arguments.saves) {
    const Assignment save(text, "--save", "NAME=FILE");
    saved.push_back(named.owners[named.find_view(save.name, "--save")]);
    files.emplace_back(save.value);
  }

  const Context context(engine, choose_device(arguments.device));
  const std::vector<Buffer> buffers = make_storage(context, named, arguments);
  std::vector<void*> storage;
  for (const std::size_t owner : named.owners) storage.push_back(buffers[owner].data());
  const codegen::BoundOperands bound = named.call.bind(storage, context.device());

  RunResult result{context.properties()};
  for (const runtime::Trace::Launch& launch : runtime::Trace::of(inspection).launches) {
    result.kernels.push_back(launch.program.name);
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
  context.synchronize();
  result.counters = engine.counters();
  for (const View& output : bound.outputs) result.previews.push_back(preview(context, &output));

  auto owner = saved.begin();
  for (RawOutput& file : files) {
    const Buffer& buffer = buffers[*owner++];
    std::string bytes(buffer.size(), '\0');
    if (!buffer.empty()) buffer.download(bytes.data(), bytes.size());
    file.write(bytes);
  }
  for (RawOutput& file : files) file.publish();

  arguments.call.json ? print_run_json(named, result) : print_run_text(named, result);
  return kDone;
}

}  // namespace

void add_run(Command& root) {
  auto arguments = std::make_shared<RunArguments>();
  Command command = root.add("run", "Run a call on seeded or loaded data",
                             "kgen run 'y = a * x + b' --out 'y=f32[64,128]' --in 'a=f32(2)' \\\n"
                             "      --in 'x=f32[64,128]' --in 'b=f32[128]' --save y=y.bin");
  arguments->call.declare(command);
  command.option("--device", "DEVICE", arguments->device,
                 "cuda:N or host. Default: the GPU, else host");
  command.option("--load", "NAME=FILE", arguments->loads,
                 "Read an operand's storage from raw bytes; unnamed ones are in0, out0, ...");
  command.option("--save", "NAME=FILE", arguments->saves, "Write an operand's storage afterwards");
  command.option("--seed", "N", arguments->seed, "Of the inputs that are not loaded");
  command.on_run([arguments] { return run_call(*arguments); });
}

}  // namespace kgen::cli
