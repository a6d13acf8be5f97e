#include "runtime/cuda/nvrtc/search.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>
#include <initializer_list>
#include <vector>

#include "support/digest.hpp"
#include "support/os/environment.hpp"
#include "support/os/file.hpp"
#include "support/os/shared_library.hpp"
#include "support/text.hpp"

namespace kgen::runtime {
namespace {

namespace fs = std::filesystem;

/// An ELF file's first page has its build id and the sizes of its segments.
constexpr std::size_t kIdentifyingBytes = 4096;

/// Looks in one place after another, and keeps the first library found.
class NvrtcSearch {
 public:
  explicit NvrtcSearch(int newest_major) noexcept : newest_major_(newest_major) {}

  const std::string& found() const noexcept { return found_; }

  void in_folder(const fs::path& folder) {
    for (int major = newest_major_; major >= kOldestNvrtc; --major) {
      const std::string name = fmt::format("libnvrtc.so.{}", major);
      std::error_code error;
      if (found_.empty() && folder.is_absolute() && fs::exists(folder / name, error)) {
        found_ = folder / name;
      }
    }
  }

  void in_toolkit(const fs::path& root) {
    for (const char* folder : {"lib64", "lib"}) in_folder(root / folder);
  }

  void in_wheels(const fs::path& packages) {
    for (const char* folder : {"nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib"}) {
      in_folder(packages / folder);
    }
  }

  /// If `path` was installed by pip, NVIDIA's wheels may lie beside it.
  void in_wheels_around(fs::path path) {
    for (; path.has_relative_path(); path = path.parent_path()) {
      if (path.filename().string().ends_with("-packages")) in_wheels(path);
    }
  }

  void in_python_environment(const fs::path& root) {
    if (!found_.empty() || !root.is_absolute()) return;
    std::error_code error;
    for (fs::directory_iterator item(root / "lib", error), end; item != end;
         item.increment(error)) {
      if (item->path().filename().string().starts_with("python3")) {
        in_wheels(item->path() / "site-packages");
      }
    }
    in_folder(root / "lib");
  }

 private:
  int newest_major_;
  std::string found_;
};

std::string search_for_nvrtc(int newest_major) {
  NvrtcSearch search(newest_major);
  search.in_wheels_around(file_holding(&kIdentifyingBytes));
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) search.in_toolkit(environment_text(name));
  for (const std::string& folder : split_path_list(environment_text("LD_LIBRARY_PATH"))) {
    search.in_folder(folder);
  }
  search.in_toolkit(KGEN_BUILD_CUDA_HOME);
  search.in_wheels_around(KGEN_BUILD_CUDA_HOME);
  search.in_toolkit("/usr/local/cuda");
  search.in_toolkit("/opt/cuda");
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    search.in_python_environment(environment_text(name));
  }
  search.in_folder("/usr/lib/x86_64-linux-gnu");
  search.in_folder("/usr/lib/aarch64-linux-gnu");
  search.in_toolkit("/usr");
  return search.found();
}

}  // namespace

NvrtcFile find_nvrtc(const std::string& path, int newest_major) {
  NvrtcSearch given(newest_major);
  given.in_folder(path);
  const std::string found = path.empty()            ? search_for_nvrtc(newest_major)
                            : given.found().empty() ? path
                                                    : given.found();
  if (found.empty()) {
    return {{},
            {},
            "NVRTC 12 or 13 was not found; install the CUDA toolkit or NVIDIA's wheel "
            "nvidia-cuda-nvrtc, or set KGEN_NVRTC to the library's path"};
  }
  try {
    const File file = File::open(found, O_RDONLY);
    const std::string start = file.read(0, kIdentifyingBytes);
    return {found, fmt::format("nvrtc {} {}", Digest::of(start).hex(), file.status().st_size), {}};
  } catch (const FileError& error) {
    return {{}, {}, fmt::format("there is no NVRTC: {}; set KGEN_NVRTC to its path", error.what())};
  }
}

}  // namespace kgen::runtime
