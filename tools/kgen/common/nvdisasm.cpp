#include "tools/kgen/common/nvdisasm.hpp"

#include <fcntl.h>

#include <filesystem>

#include "runtime/cuda/nvrtc/search.hpp"
#include "support/fail.hpp"
#include "support/os/environment.hpp"
#include "support/os/file.hpp"
#include "support/os/process.hpp"
#include "support/text.hpp"

namespace kgen::cli {

std::string find_nvdisasm(const std::string& nvrtc) {
  namespace fs = std::filesystem;
  std::string found = find_program("nvdisasm");
  const fs::path beside_nvrtc =
      fs::path(runtime::find_nvrtc(nvrtc).path).parent_path().parent_path();
  for (const fs::path& toolkit :
       {fs::path(environment_text("CUDA_HOME")), beside_nvrtc, fs::path("/usr/local/cuda")}) {
    if (found.empty() && toolkit.is_absolute()) {
      found = find_program(toolkit / "bin/nvdisasm");
    }
  }
  return found;
}

std::string disassemble(std::string_view cubin, const std::string& nvrtc) {
  if (cubin.empty())
    fail<Unavailable>("this NVRTC cannot assemble for that target; see `kgen doctor`");
  const std::string program = find_nvdisasm(nvrtc);
  if (program.empty()) fail<Unavailable>("nvdisasm was not found; {}", kNvdisasmCure);

  const ScratchFolder folder;
  const std::string input = folder.path() + "/kernel.cubin";
  const std::string output = folder.path() + "/output";
  File::open(input, O_WRONLY | O_CREAT).append(cubin);
  if (!run_program({program, "--print-code", input}, {}, output)) {
    fail<Unavailable>("{} failed: {}", program, trimmed(whole_file(output)));
  }
  return whole_file(output);
}

}  // namespace kgen::cli
