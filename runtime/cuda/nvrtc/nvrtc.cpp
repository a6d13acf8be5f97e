#include "runtime/cuda/nvrtc/nvrtc.hpp"

#include <nvrtc.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <mutex>
#include <optional>

#include "runtime/cuda/driver.hpp"
#include "runtime/cuda/nvrtc/guard.hpp"
#include "runtime/cuda/nvrtc/search.hpp"
#include "support/fail.hpp"
#include "support/lifecycle.hpp"
#include "support/os/shared_library.hpp"
#include "support/text.hpp"

namespace kgen::runtime {
namespace {

constexpr Target kOldestTargetOfNvrtc13 = Target::sm(75);

/// A user's source, by contrast, is compiled with NVRTC's defaults and the CUDA headers.
bool is_generated(const codegen::Program& program) {
  return !program.name.empty();
}

std::string code_options(const codegen::Program& program) {
  std::string options = "--std=c++17 -default-device";
  if (program.fast_math) return options + " --use_fast_math";
  return is_generated(program) ? options + " --fmad=false" : options;
}

/// The lines of the assembler's report that give registers and spills.
std::string resource_lines(std::string_view log) {
  std::string lines;
  for (const std::string_view line : split(log, '\n')) {
    if (line.find("bytes spill") != std::string_view::npos ||
        (line.starts_with("ptxas") && line.find(" registers") != std::string_view::npos)) {
      lines += fmt::format("{}\n", trimmed(line.substr(line.find(':') + 1)));
    }
  }
  return lines;
}

/// An opened NVRTC. Every use of one must be inside `run_guarded`.
class Nvrtc {
 public:
  explicit Nvrtc(const std::string& path) : library_(path) {
    check(KGEN_FUNCTION_IN(library_, nvrtcVersion)(&major_, &minor_));
    info_ = {path, fmt::format("{}.{}", major_, minor_), {}};
    if (major_ < 12)
      fail<Unavailable>("it is version {}, and kgen needs 12 or later", info_.version);

    int count = 0;
    check(KGEN_FUNCTION_IN(library_, nvrtcGetNumSupportedArchs)(&count));
    std::vector<int> numbers(count);
    check(KGEN_FUNCTION_IN(library_, nvrtcGetSupportedArchs)(numbers.data()));
    if (numbers.empty()) fail<Unavailable>("it supports no architecture");
    std::sort(numbers.begin(), numbers.end());
    for (const int number : numbers) info_.targets.push_back(Target::sm(number));
    open_builtins();
  }

  const NvrtcInfo& info() const noexcept { return info_; }

  Image compile(const codegen::Program& program, Target wanted) const {
    const Target target = newest_target_for(wanted);
    const bool assembles = wanted.runs_binary_of(target);
    std::vector<std::string> options = options_for(program);
    options.push_back(fmt::format("-arch={}_{}", assembles ? "sm" : "compute", target.number()));
    std::vector<const char*> words;
    words.reserve(options.size());
    for (const std::string& option : options) words.push_back(option.c_str());

    nvrtcProgram handle = nullptr;
    check(create_(&handle, program.source.c_str(), "kgen", 0, nullptr, nullptr));
    const std::unique_ptr<nvrtcProgram, decltype(destroy_)> owner(&handle, destroy_);
    const nvrtcResult result = compile_(handle, static_cast<int>(words.size()), words.data());
    const std::string log = text_of(handle, log_size_, log_);
    if (result == NVRTC_ERROR_COMPILATION) throw_compile_error(program, log);
    if (result == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE) {
      fail<Unavailable>("{} cannot use {}; put that file beside it. Its log: {}", info_.path,
                        builtins_name(), log);
    }
    check(result, log);

    Image image{program.name,       target, {}, text_of(handle, ptx_size_, ptx_), {},
                resource_lines(log)};
    if (assembles) image.binary = bytes_of(handle, cubin_size_, cubin_);
    image.compiler = "NVRTC " + full_version(image.ptx);
    return image;
  }

 private:
  using SizeGetter = decltype(&nvrtcGetPTXSize);
  using Getter = decltype(&nvrtcGetPTX);

  std::string builtins_name() const { return "libnvrtc-builtins.so." + info_.version; }

  /// NVRTC opens its builtins library by soname, and the loader does not look beside NVRTC for it.
  void open_builtins() const {
    std::error_code error;
    const std::filesystem::path given = info_.path;
    for (const auto& library : {given, std::filesystem::canonical(given, error)}) {
      const std::filesystem::path builtins = library.parent_path() / builtins_name();
      if (builtins.is_absolute() && std::filesystem::exists(builtins, error)) {
        const SharedLibrary kept_open(builtins);
        return;
      }
    }
  }

  Target newest_target_for(Target wanted) const {
    const auto after = std::upper_bound(info_.targets.begin(), info_.targets.end(), wanted);
    if (after == info_.targets.begin()) {
      fail<Unavailable>(
          "{} is too old for NVRTC {}, which starts at {}; set KGEN_NVRTC to an older "
          "NVRTC",
          wanted.name(), info_.version, after->name());
    }
    // An older target whose cubin runs is better than a newer one that gives only PTX.
    Target best = *std::prev(after);
    for (const Target target : info_.targets) best = wanted.runs_binary_of(target) ? target : best;
    return best;
  }

  bool is_at_least(int major, int minor) const {
    return std::pair(major_, minor_) >= std::pair(major, minor);
  }

  /// Options are gated by version, since an unknown one is an error.
  std::vector<std::string> options_for(const codegen::Program& program) const {
    std::vector<std::string> options{"--modify-stack-limit=false", "--ptxas-options=-v",
                                     "--disable-warnings"};
    const std::string code = code_options(program);
    for (const std::string_view option : split(code, ' ')) options.emplace_back(option);
    // NVRTC's own cache calls cuInit, after which a forked child could not use CUDA.
    if (is_at_least(12, 9)) options.emplace_back("--no-cache");
    if (!is_generated(program)) {
      const auto headers =
          std::filesystem::path(info_.path).parent_path().parent_path() / "include";
      options.push_back("-I" + headers.string());
      options.push_back("-I" + (headers / "cccl").string());
    } else if (is_at_least(12, 4)) {
      options.emplace_back("--minimal");
    }
    return options;
  }

  /// Only the banner of the PTX has the patch level, as in "release 13.0, V13.0.88".
  std::string full_version(std::string_view ptx) const {
    const std::size_t at = ptx.find(", V" + info_.version);
    if (at == std::string_view::npos) return info_.version;
    return std::string(ptx.substr(at + 3, ptx.find('\n', at) - at - 3));
  }

  std::string bytes_of(nvrtcProgram handle, SizeGetter get_size, Getter get) const {
    std::size_t size = 0;
    check(get_size(handle, &size));
    std::string bytes(size, '\0');
    if (size > 0) check(get(handle, bytes.data()));
    return bytes;
  }

  std::string text_of(nvrtcProgram handle, SizeGetter get_size, Getter get) const {
    std::string text = bytes_of(handle, get_size, get);
    if (text.ends_with('\0')) text.pop_back();
    return text;
  }

  void check(nvrtcResult result, std::string_view log = {}) const {
    if (result == NVRTC_SUCCESS) return;
    if (result == NVRTC_ERROR_OUT_OF_MEMORY) fail<OutOfMemory>("NVRTC ran out of host memory");
    fail<Unavailable>("NVRTC {} failed with {}. {}", info_.version, error_name_(result), log);
  }

  SharedLibrary library_;
  decltype(&nvrtcGetErrorString) error_name_ = KGEN_FUNCTION_IN(library_, nvrtcGetErrorString);
  decltype(&nvrtcCreateProgram) create_ = KGEN_FUNCTION_IN(library_, nvrtcCreateProgram);
  decltype(&nvrtcDestroyProgram) destroy_ = KGEN_FUNCTION_IN(library_, nvrtcDestroyProgram);
  decltype(&nvrtcCompileProgram) compile_ = KGEN_FUNCTION_IN(library_, nvrtcCompileProgram);
  SizeGetter log_size_ = KGEN_FUNCTION_IN(library_, nvrtcGetProgramLogSize);
  Getter log_ = KGEN_FUNCTION_IN(library_, nvrtcGetProgramLog);
  SizeGetter ptx_size_ = KGEN_FUNCTION_IN(library_, nvrtcGetPTXSize);
  Getter ptx_ = KGEN_FUNCTION_IN(library_, nvrtcGetPTX);
  SizeGetter cubin_size_ = KGEN_FUNCTION_IN(library_, nvrtcGetCUBINSize);
  Getter cubin_ = KGEN_FUNCTION_IN(library_, nvrtcGetCUBIN);
  int major_ = 0;
  int minor_ = 0;
  NvrtcInfo info_;
};

class NvrtcCompiler final : public Compiler {
 public:
  explicit NvrtcCompiler(const std::string& path, int newest_major = kNewestNvrtc)
      : file_(find_nvrtc(path, newest_major)),
        may_have_older_(path.empty() && file_.path.ends_with(".so.13")) {}

  NvrtcCompiler& best_for(Target target) override {
    // A driver loads no code from a later major version. It is not started just to be asked.
    const int driver = cuda::started_driver_version();
    const bool serves = target >= kOldestTargetOfNvrtc13 && (driver == 0 || driver >= 13000);
    NvrtcCompiler* const other = serves ? nullptr : older();
    return other != nullptr ? *other : *this;
  }

  std::string identity() const override { return file_.identity; }

  std::string options(const codegen::Program& program) const override {
    return code_options(program);
  }

  Image compile(const codegen::Program& program, Target target) override {
    const Nvrtc& nvrtc = opened();
    Image image;
    run_guarded([&] { image = nvrtc.compile(program, target); });
    return image;
  }

  const Nvrtc& opened() {
    if (file_.path.empty()) throw Unavailable(file_.problem);
    try {
      if (!is_open_) run_guarded([this] { open(); });
    } catch (const Unavailable&) {
      if (older() == nullptr) throw;
      return older()->opened();
    }
    return *nvrtc_;
  }

 private:
  /// An NVRTC 12 that is installed as well, or null. It is looked for only when it is needed.
  NvrtcCompiler* older() {
    if (!may_have_older_) return nullptr;
    const std::lock_guard lock(mutex_);
    if (older_ == nullptr) older_ = std::make_unique<NvrtcCompiler>("", kOldestNvrtc);
    return older_->file_.path.empty() ? nullptr : older_.get();
  }

  void open() {
    const std::lock_guard lock(mutex_);
    try {
      if (!nvrtc_) nvrtc_.emplace(file_.path);
      is_open_ = true;
    } catch (const Unavailable& error) {
      fail<Unavailable>("cannot use {} as NVRTC: {}; set KGEN_NVRTC to the path of a working one",
                        file_.path, error.what());
    }
  }

  NvrtcFile file_;
  bool may_have_older_;  // A library that the user named is the only one tried.
  Mutex mutex_;
  std::unique_ptr<NvrtcCompiler> older_;
  std::optional<Nvrtc> nvrtc_;
  std::atomic<bool> is_open_{false};
};

}  // namespace

std::unique_ptr<Compiler> make_nvrtc_compiler(const std::string& path) {
  return std::make_unique<NvrtcCompiler>(path);
}

NvrtcInfo describe_nvrtc(const std::string& path, Target target) {
  return NvrtcCompiler(path).best_for(target).opened().info();
}

}  // namespace kgen::runtime
