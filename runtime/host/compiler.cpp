#include "runtime/host/compiler.hpp"

#include <sys/utsname.h>

#include <filesystem>
#include <fstream>
#include <system_error>

#include "codegen/emit/embedded.hpp"
#include "support/digest.hpp"
#include "support/fail.hpp"
#include "support/os/environment.hpp"
#include "support/os/process.hpp"

namespace kgen::runtime {
namespace {

// A sanitized build sanitizes its kernels too, with the compiler whose sanitizer runtime it links.
#ifdef KGEN_SANITIZERS
constexpr std::string_view kSanitizers = KGEN_SANITIZERS;
constexpr std::string_view kSanitizingCompiler = KGEN_SANITIZING_COMPILER;
#else
constexpr std::string_view kSanitizers;
constexpr std::string_view kSanitizingCompiler;
#endif

std::vector<std::string> host_flags() {
  // No headers, as under NVRTC; and signed overflow wraps, as it does on a GPU.
  std::vector<std::string> flags{"-std=c++17",
                                 "-O1",
                                 "-nostdinc",
                                 "-fno-strict-aliasing",
                                 "-ffp-contract=off",
                                 "-fwrapv",
                                 "-fno-math-errno",
                                 "-fno-exceptions",
                                 "-fno-rtti",
                                 "-fno-threadsafe-statics",
                                 "-fvisibility=hidden",
                                 "-fPIC",
                                 "-w"};
  if (!kSanitizers.empty()) {
    // Undefined arithmetic in a user's expression does not stop a GPU, so it is not checked.
    flags.insert(flags.end(),
                 {fmt::format("-fsanitize={}", kSanitizers), "-fno-sanitize-recover=all",
                  "-fno-sanitize=integer-divide-by-zero,signed-integer-overflow,shift,"
                  "float-cast-overflow,vptr"});
  }
  return flags;
}

class HostCompiler final : public Compiler {
 public:
  // The executable's name, size and date identify its build. Hashing it would slow every start.
  std::string identity() const override {
    std::error_code error;
    const std::filesystem::path file = std::filesystem::canonical(path_, error);
    if (error) return "";
    const auto modified = std::filesystem::last_write_time(file, error).time_since_epoch().count();
    return fmt::format("{} {} {}", file.filename().string(),
                       std::filesystem::file_size(file, error), modified);
  }

  // host/cuda_runtime.hpp is no part of a Program, so it enters the cache key here. So does the
  // CPU's architecture, since different machines may share a cache.
  std::string options(const codegen::Program& /*program*/) const override {
    utsname system{};
    uname(&system);
    std::string line = fmt::format("machine={} ", static_cast<const char*>(system.machine));
    for (const std::string& flag : host_flags()) line.append(flag).append(" ");
    return line + "prelude=" + Digest::of(codegen::template_text("host/cuda_runtime.hpp")).hex();
  }

  Image compile(const codegen::Program& program, Target target) override {
    if (!target.is_host())
      fail<Unavailable>("the host compiler cannot build for {}", target.name());
    if (program.name.empty()) fail<Unavailable>("a caller's own CUDA source runs only on a GPU");
    if (path_.empty()) {
      fail<Unavailable>(
          "the host device needs a C++ compiler, but {}; install g++, or name one in KGEN_HOST_CXX",
          chosen_.empty() ? "none is on the PATH" : chosen_ + " is not a program");
    }
    std::error_code ignored;
    const std::string name = std::filesystem::canonical(path_, ignored).filename();
    return {program.name, target, name, "",
            build(program, name.find("clang") != std::string::npos)};
  }

 private:
  std::string build(const codegen::Program& program, bool is_clang) const {
    const ScratchFolder folder;
    const std::string source = folder.path() + "/kernel.cpp";
    const std::string binary = folder.path() + "/kernel.so";
    const std::string log = folder.path() + "/log";
    std::ofstream file(source, std::ios::binary);
    file << fmt::format("#line 1 \"kgen\"\n{}#line 1 \"kgen\"\n{}\nKGEN_HOST_EXPORT({}, {}, {})\n",
                        codegen::template_text("host/cuda_runtime.hpp"), program.source,
                        program.name, program.uses_barriers, program.cluster_blocks);
    file.close();
    if (!file) fail<Unavailable>("cannot write {}; free some space, or set TMPDIR", source);

    std::vector<std::string> command = host_flags();
    if (program.has_dead_loops) command.insert(command.end(), {"-O2", "-ffinite-loops"});
    command.insert(command.begin(), path_);
    // The division guards in host/cuda_runtime.hpp are macros for the GNU assembler.
    if (is_clang) command.emplace_back("-fno-integrated-as");
    // The sanitizers' symbols are resolved only at load time.
    if (kSanitizers.empty()) command.emplace_back("-Wl,--no-undefined");
    command.insert(command.end(), {"-pipe", "-shared", "-nodefaultlibs", "-s", "-o", binary, source,
                                   "-lm", "-lc", "-lgcc"});
    const bool succeeded = run_program(command, {"LC_ALL=C", "TMPDIR=" + folder.path()}, log);
    std::string bytes = succeeded ? whole_file(binary) : "";
    if (bytes.empty()) report_failure(program, whole_file(log));
    return bytes;
  }

  // A log that names no part of the source means a broken installation or a full disk.
  [[noreturn]] void report_failure(const codegen::Program& program, const std::string& log) const {
    if (const std::size_t at = log.find("undefined reference"); at != std::string::npos) {
      fail<CompileError>("the expression uses something that is declared but not defined: {}",
                         log.substr(at, log.find('\n', at) - at));
    }
    for (const char* mark : {"Error: no such instruction", "Error: unknown mnemonic"}) {
      if (log.find(mark) == std::string::npos) continue;
      fail<CompileError>("inline PTX is GPU only; put it under #ifdef __CUDA_ARCH__");
    }
    for (const char* mark : {"expression:", "preamble:", "kgen:"}) {
      if (log.find(mark) != std::string::npos) throw_compile_error(program, log);
    }
    fail<Unavailable>(
        "{} cannot build for the host device; name another compiler in KGEN_HOST_CXX. It said:\n{}",
        path_, log);
  }

  std::string chosen_ = environment_text("KGEN_HOST_CXX");
  std::string path_ = find_host_compiler(chosen_);
};

}  // namespace

std::string find_host_compiler(const std::string& chosen) {
  if (!chosen.empty()) return find_program(chosen);
  if (!kSanitizers.empty()) return find_program(std::string(kSanitizingCompiler));
  for (const char* name : {"c++", "g++", "clang++"}) {
    if (std::string found = find_program(name); !found.empty()) return found;
  }
  return "";
}

std::unique_ptr<Compiler> make_host_compiler() {
  return std::make_unique<HostCompiler>();
}

}  // namespace kgen::runtime
