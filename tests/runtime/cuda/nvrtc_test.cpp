#include "runtime/cuda/nvrtc/nvrtc.hpp"

#include <dlfcn.h>

#include "tests/runtime/cuda/fixture.hpp"
#include "tests/support/scratch.hpp"

namespace kgen::test {
namespace {

TEST(FakeNvrtc, SeesEveryProgramDestroyedWhereverItFails) {
  const std::string path = build_folder() / "lib" / "libkgen_fake_nvrtc.so";
  void* const library = dlopen(path.c_str(), RTLD_NOW);
  ASSERT_NE(library, nullptr) << dlerror();
  const auto count = [&](const char* name) {
    return reinterpret_cast<int (*)()>(dlsym(library, name))();
  };
  const auto compile = [compiler = runtime::make_nvrtc_compiler(path)](const char* source) {
    codegen::Program program;
    program.source = source;
    return compiler->compile(program, runtime::Target::sm(90));
  };

  const int before = count("programs_created");
  EXPECT_EQ(compile("").ptx, "text");
  EXPECT_THROW(compile("#error"), CompileError);
  for (const char* const function :
       {"nvrtcCompileProgram", "nvrtcGetProgramLogSize", "nvrtcGetProgramLog", "nvrtcGetPTXSize",
        "nvrtcGetPTX", "nvrtcGetCUBINSize", "nvrtcGetCUBIN"}) {
    EXPECT_THROW(compile(function), OutOfMemory) << function;
  }
  EXPECT_EQ(count("programs_created"), before + 9);
  EXPECT_EQ(count("programs_destroyed"), before + 9);
}

}  // namespace
}  // namespace kgen::test
