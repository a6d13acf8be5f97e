#include <algorithm>

#include "runtime/cuda/nvrtc/nvrtc.hpp"
#include "runtime/engine/engine_core.hpp"
#include "runtime/user_kernels/ptx_entries.hpp"
#include "tests/runtime/api/common.hpp"

namespace kgen::test {
namespace {

using runtime::PtxParameter;
using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;

constexpr std::string_view kOwnSource = R"(
struct Line { int slope, intercept, unused; };

extern "C" __global__ void line(int* y, long long n, Line line, float scale, bool on) {
  const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (on && i < n) y[i] = int(scale) * (line.slope * i + line.intercept);
}

namespace mine {
__global__ void reverse(int* x) {
  extern __shared__ int tile[];
  tile[20000 + threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = tile[20000 + blockDim.x - 1 - threadIdx.x];
}
}

__global__ void nothing() {}
)";

TEST(PtxEntries, AreReadFromWhatNvrtcWrites) {
  runtime::EngineCore& engine = *runtime::EngineCore::of(shared_engine());
  const std::vector<runtime::Target> targets =
      runtime::describe_nvrtc(engine.settings().nvrtc).targets;
  for (const runtime::Target target : {targets.front(), targets.back()}) {
    auto entries = runtime::read_ptx_entries(
        engine.kernel_for(runtime::request_for({std::string(kOwnSource)}), target).image->ptx);
    ASSERT_EQ(entries.size(), 3U) << target.name();
    std::sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) {
      return a.parameters.size() > b.parameters.size();
    });
    EXPECT_EQ(entries[0].symbol, "line");
    std::vector<std::size_t> sizes;
    for (const PtxParameter& parameter : entries[0].parameters) sizes.push_back(parameter.size);
    EXPECT_THAT(sizes, ElementsAre(8, 8, 12, 4, 1));
    EXPECT_EQ(entries[0].parameters[3].kind, PtxParameter::Kind::Float);
    EXPECT_EQ(entries[2].parameters.size(), 0U);
  }
}

TEST(PtxEntries, SkipCommentsStringsAndDeclarations) {
  const auto entries = runtime::read_ptx_entries(
      "// .entry no()\n.file 1 \"a .entry b() {\"\n.entry later(.param .u32 n);\n"
      ".visible .entry yes(.param .u64 .ptr .align 1 p) .maxntid 128, 1, 1 { ret; }");
  ASSERT_EQ(entries.size(), 1U);
  EXPECT_EQ(entries[0].symbol, "yes");
  EXPECT_THAT(entries[0].parameters, ElementsAre(PtxParameter{PtxParameter::Kind::Integer, 8}));
}

TEST(OwnKernelsOnTheHost, AreRefused) {
  KGEN_EXPECT_THROW(Context(shared_engine(), Device::host()).compile(kOwnSource), Unavailable,
                    "only on a GPU");
}

class OwnKernels : public GpuTest {};

TEST_F(OwnKernels, AreListedAndLaunchedByName) {
  const Module module = context().compile(kOwnSource);
  EXPECT_THAT(module.functions(), UnorderedElementsAre("line", "mine::reverse", "nothing"));

  struct {
    int slope = 1, intercept = 5, unused = 0;
  } const line;
  const Buffer y = upload(Ints(1000, 0));
  context().launch(module, "line", 1000,
                   {y.data(), std::int64_t{1000}, Argument::of_struct(line), 1.0F, true});
  context().run(plus(), {ints(y), 1}, {ints(y)});
  EXPECT_EQ(download<std::int32_t>(y), counting(1000, 6));
  context().launch(module, "nothing", 1, {});
  context().synchronize();
}

TEST_F(OwnKernels, MayUseAllTheSharedMemory) {
  constexpr unsigned kBytes = 4 * (20000 + 4);
  if (context().properties().shared_bytes_per_block < kBytes) GTEST_SKIP() << "too little of it";
  const Buffer x = upload(counting(4));
  context().launch(context().compile(kOwnSource), "mine::reverse", Grid{{1}, {4}, kBytes},
                   {x.data()});
  EXPECT_THAT(download<std::int32_t>(x), ElementsAre(3, 2, 1, 0));
}

TEST_F(OwnKernels, ThatDoNotCompilePointIntoTheSource) {
  KGEN_EXPECT_THROW(context().compile("__global__ void f() { missing(); }"), CompileError,
                    "missing");
}

}  // namespace
}  // namespace kgen::test
