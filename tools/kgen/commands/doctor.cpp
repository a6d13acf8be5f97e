#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cache/bundle.hpp"
#include "cache/disk/directory.hpp"
#include "cache/remote/redis_address.hpp"
#include "runtime/cuda/devices.hpp"
#include "runtime/cuda/nvrtc/nvrtc.hpp"
#include "runtime/engine/call_list.hpp"
#include "runtime/engine/settings.hpp"
#include "runtime/host/compiler.hpp"
#include "support/json.hpp"
#include "support/os/environment.hpp"
#include "tools/kgen/commands/commands.hpp"
#include "tools/kgen/common/nvdisasm.hpp"

namespace kgen::cli {
namespace {

struct Finding {
  std::string topic;
  bool ok;
  std::string detail;  ///< What was found where, or else what is wrong and its cure.
};

class Doctor {
 public:
  Doctor() {
    examine_driver();
    examine("nvrtc", &Doctor::examine_nvrtc);
    examine("gpu", &Doctor::examine_gpus);
    examine_tools();
    examine("cache", &Doctor::examine_cache);
    examine_bundles();
    examine("remote", &Doctor::examine_remote);
  }

  const std::vector<Finding>& findings() const noexcept { return findings_; }

 private:
  void found(std::string topic, std::string detail) {
    findings_.push_back({std::move(topic), true, std::move(detail)});
  }

  void lacking(std::string topic, std::string detail) {
    findings_.push_back({std::move(topic), false, std::move(detail)});
  }

  void examine(const char* topic, void (Doctor::*step)()) {
    try {
      (this->*step)();
    } catch (const Error& error) {
      lacking(topic, error.what());
    }
  }

  void examine_driver() {
    const runtime::DriverReport driver = runtime::describe_driver();
    if (!driver.problem.empty()) return lacking("driver", driver.problem);
    found("driver", fmt::format("{}, for CUDA {}", driver.path, driver.version));
  }

  void examine_nvrtc() {
    nvrtc_ = runtime::describe_nvrtc(settings_.nvrtc);
    found("nvrtc", fmt::format("{}, version {}", nvrtc_.path, nvrtc_.version));
    std::vector<std::string> names;
    for (const runtime::Target target : nvrtc_.targets) names.push_back(target.name());
    found("targets", fmt::format("{}", fmt::join(names, " ")));
  }

  void examine_gpus() {
    const std::vector<DeviceProperties> devices = gpus();
    if (devices.empty()) lacking("gpu", "none; --device host and --arch work without one");
    for (const DeviceProperties& gpu : devices) {
      const std::string problem = mismatch(gpu);
      findings_.push_back(
          {name_of(gpu.device), problem.empty(),
           fmt::format("{}, {}, {} multiprocessors, {} MiB{}", gpu.name, arch_name(gpu),
                       gpu.multiprocessors, gpu.memory_bytes >> 20, problem)});
    }
  }

  /// Why this NVRTC's code may not load on the GPU; empty if it will.
  std::string mismatch(const DeviceProperties& gpu) const {
    if (nvrtc_.targets.empty()) return "";
    const auto target = runtime::Target::sm(gpu.architecture);
    const runtime::NvrtcInfo nvrtc = runtime::describe_nvrtc(settings_.nvrtc, target);
    const int driver_major = gpu.driver_version / 1000;
    if (std::stoi(nvrtc.version) > driver_major) {
      return fmt::format("; its driver is too old for NVRTC {}: update it, or use NVRTC {}",
                         nvrtc.version, driver_major);
    }
    if (target < nvrtc.targets.front()) return "; it is too old for this NVRTC: use an older one";
    const bool assembled =
        std::any_of(nvrtc.targets.begin(), nvrtc.targets.end(),
                    [target](runtime::Target known) { return target.runs_binary_of(known); });
    return assembled ? ""
                     : "; it is newer than this NVRTC, so kernels load slowly: use a newer one";
  }

  void examine_tools() {
    const std::string compiler = runtime::find_host_compiler(environment_text("KGEN_HOST_CXX"));
    if (compiler.empty()) {
      lacking("host", "the host device has no C++ compiler; install g++, or set KGEN_HOST_CXX");
    } else {
      found("host", "compiles with " + compiler);
    }
    const std::string nvdisasm = find_nvdisasm(settings_.nvrtc);
    if (!nvdisasm.empty()) return found("nvdisasm", nvdisasm);
    lacking("nvdisasm", fmt::format("not found; for `kgen sass`, {}", kNvdisasmCure));
  }

  void examine_cache() {
    constexpr std::string_view kCure = "set KGEN_CACHE_DIR to a directory that can be written";
    if (!settings_.cache_dir_problem.empty()) {
      return lacking("cache", fmt::format("{}; {}", settings_.cache_dir_problem, kCure));
    }
    if (settings_.cache_dir.empty())
      return found("cache", "off, so kernels are kept in memory only");

    cache::Usage usage;
    try {
      usage = cache::usage_of(cache::Directory(settings_.cache_dir).list());
    } catch (const FileError& error) {
      return lacking("cache", fmt::format("{}; {}", error.what(), kCure));
    }
    const std::string contents =
        fmt::format("{}, {} of {} entries, {} of {} bytes", settings_.cache_dir, usage.entries,
                    settings_.cache_max_entries, usage.bytes, settings_.cache_max_size);

    // A directory that is not there yet will be made in the nearest that is.
    std::filesystem::path nearest = settings_.cache_dir;
    while (::access(nearest.c_str(), F_OK) != 0 && nearest.has_relative_path()) {
      nearest = nearest.parent_path();
    }
    if (::access((nearest / ".").c_str(), W_OK) == 0) return found("cache", contents);
    lacking("cache", fmt::format("{}, but read-only; to store new kernels, {}", contents, kCure));
  }

  void examine_bundles() {
    for (const std::string& path : settings_.bundles) {
      try {
        const cache::Bundle bundle(path);
        const std::string advice =
            runtime::rebuild_advice(bundle, *runtime::make_nvrtc_compiler(settings_.nvrtc));
        const std::string contents = fmt::format("{}, {} entries", path, bundle.index().size());
        advice.empty() ? found("bundle", contents) : lacking("bundle", advice);
      } catch (const Error& error) {
        lacking("bundle", fmt::format("{}; check KGEN_BUNDLES", error.what()));
      }
    }
  }

  void examine_remote() {
    if (settings_.remote.empty()) return;
    const std::string address = cache::RedisAddress::parse(settings_.remote).label();
    if (!settings_.remote_secret.empty())
      return found("remote", address + " is set (not contacted)");
    lacking("remote", address + " is not used; set KGEN_REMOTE_SECRET");
  }

  runtime::Settings settings_ = runtime::Settings::resolve({});
  runtime::NvrtcInfo nvrtc_;
  std::vector<Finding> findings_;
};

}  // namespace

int doctor_command(const DoctorArguments& arguments) {
  const Doctor doctor;
  Json list = Json::array();
  for (const auto& [topic, ok, detail] : doctor.findings()) {
    if (!arguments.json) print_text("{:<9} {:<3} {}\n", topic, ok ? "ok" : "no", detail);
    list.push_back({{"topic", topic}, {"ok", ok}, {"detail", detail}});
  }
  if (arguments.json) print_text("{}\n", one_line({{"findings", list}}));
  return kDone;
}

}  // namespace kgen::cli
