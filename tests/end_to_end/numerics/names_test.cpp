// Which names an expression sees, and what it is told about those that it does not.
#include <fmt/core.h>

#include <algorithm>
#include <complex>

#include "tests/end_to_end/numerics/fixture.hpp"

namespace kgen::test {
namespace {

using ::testing::AllOf, ::testing::ElementsAre, ::testing::HasSubstr, ::testing::Not;

class Names : public VectorTest {
 protected:
  /// The expression's `y` for an `x` of 2.5.
  float value_of(const std::string& expression, const std::string& preamble = "") {
    return compute<float>({expression, {"x"}, {"y"}, {.preamble = preamble}},
                          {std::vector{2.5F}})[0];
  }

  std::string error_of(const std::string& expression, const std::string& preamble = "") {
    try {
      return fmt::format("no error, but {}", value_of(expression, preamble));
    } catch (const CompileError& error) {
      return error.what();
    }
  }
};
KGEN_ON_EACH_DEVICE(Names);

TEST_P(Names, MayBeBuiltByThePreprocessor) {
  EXPECT_EQ(value_of("y = F(ound)(x)", "#define F(n) r##n"), 2);
  EXPECT_EQ(value_of("y = rou\\\nnd(x)"), 2);
  EXPECT_EQ(value_of("y = CAT(CAT(re, main), der)(-x, 4) + CAT(FLT_, RADIX) + CALL(j0)",
                     "#define JOIN(a, b) a##b\n#define CAT(a, b) JOIN(a, b)\n#define CALL(f) f(0)"),
            1.5 + 2 + 1);
}

TEST_P(Names, OfTheUserHideTheNewerOnes) {
  const std::string preamble = R"(
    #ifndef FLT_MAX
    #define FLT_MAX 1
    #endif
    constexpr int INT_MAX = 2;
    struct float2 { float a; };
    template <class T> struct complex { T real; };
    namespace std { __device__ float exp(float) { return 16; } }
    __device__ float normcdf(float) { return 32; }
    __device__ float uniform(float v) { return v; }
    #ifndef __CUDA_ARCH__
    extern "C" double j0(double);
    int __popc(unsigned) { return 0; }
    #endif)";
  EXPECT_EQ(
      value_of("const float norm = 128, y0 = 256; y = FLT_MAX + INT_MAX + float2{4}.a + "
               "complex<float>{8}.real + std::exp(x) + normcdf(x) + uniform(64) + norm + y0 + "
               "j0(0.0) + __popc(0)",
               preamble),
      512);
  EXPECT_THAT(compute<float>({"y = std::sqrt(std) + thrust + normal + FLT_MAX",
                              {"std", "thrust", "normal", "FLT_MAX"},
                              {"y"}},
                             std::vector<Column>(4, std::vector{4.0F})),
              ElementsAre(14));
}

TEST_P(Names, OfInternalsAreOutOfSight) {
  for (const char* call : {"read(x)", "wrapping(x)", "mul_high(1u, 2u)", "kind_of<float>()"}) {
    EXPECT_THAT(error_of(fmt::format("y = {} + sqrt(c64(x)).re", call)),
                AllOf(HasSubstr("does not compile"), Not(HasSubstr("kgen"))));
  }
  EXPECT_THAT(error_of("y = std::sort(x)"), AllOf(HasSubstr("sort"), Not(HasSubstr("kgen"))));
  EXPECT_THAT(error_of("y = rescale(sqrt(c64(x)))"), HasSubstr("rescale"));
  EXPECT_THAT(error_of("y = bitcast<u16>(cast<bf16>(x))"),
              AllOf(HasSubstr("bitcast"), Not(HasSubstr("bit_cast"))));
  EXPECT_THAT(error_of("y = bit_cast<u16>(x)"), HasSubstr("use bits_of<D>"));
}

TEST_P(Names, OfStandardHeadersNeedNoInclude) {
  EXPECT_EQ(
      value_of("#include <stdint.h>\ny = exp(x - x) + FLT_RADIX + numeric_limits<int8_t>::max()",
               "#include <cmath> // exp\r\n  #  include \"float.h\" /* and\n limits */\n"
               "#include<cuda/std/limits>\n#if 0\n#include <vector>\n#endif\n"
               "using namespace std;"),
      130);
  for (const char* header : {"<vector>", "\"helpers.h\"", "<cuda_fp16.h>"}) {
    EXPECT_THAT(error_of("y = x", fmt::format("#include <math.h>\n#include {}", header)),
                AllOf(HasSubstr("preamble:2"), HasSubstr("this header is not available"),
                      HasSubstr(header)));
  }
  EXPECT_THAT(error_of("y = __half2float(x)"), HasSubstr("cast<f16>"));
}

TEST_P(Names, OfBarriersAreRefused) {
  for (const char* statement : {"__syncthreads()", "::__syncthreads()", "if (index) __syncwarp()",
                                "__shfl_xor_sync(~0u, x, 1)", "wait()", "SYNC(threads)"}) {
    const std::string preamble = statement == std::string_view("wait()")
                                     ? "__device__ void wait() { __syncthreads_or(1); }"
                                     : "#define SYNC(scope) __sync##scope()";
    EXPECT_THAT(error_of(fmt::format("{}; y = x", statement), preamble),
                AllOf(HasSubstr("is not allowed in an expression"), Not(HasSubstr("kgen"))))
        << statement;
  }
}

// The tiled family has a barrier of its own, and keeps complex numbers in shared memory.
TEST_P(Names, DoNotDisturbATiledKernel) {
  constexpr std::int64_t kSide = 64;
  std::vector<std::complex<float>> values;
  std::vector<float> expected;
  for (std::int64_t i = 0; i < kSide * kSide; ++i) {
    values.emplace_back(i / kSide, i % kSide);
    expected.push_back(static_cast<float>(i));
  }
  const Buffer z = upload(values);
  const Buffer y = upload(std::vector<float>(values.size()));
  const Elementwise operation("__syncthreads(); y = z.real() + 64 * z.y", {"z"}, {"y"},
                              {.preamble = "__device__ void __syncthreads() {}"});
  const View transposed(z.data(), Dtype::C64, {kSide, kSide}, {1, kSide}, device());
  context().run(operation, {transposed}, {View(y.data(), Dtype::F32, {kSide, kSide}, device())});
  EXPECT_EQ(download<float>(y), expected);
}

TEST_P(Names, ThatOnlyAGpuHasSaySo) {
  for (const char* expression :
       {"y = x + warpSize - 32", "__threadfence(); y = x + index", "y = x + 0 * clock64()",
        R"(float v; asm("mov.f32 %0, %1;" : "=f"(v) : "f"(x)); y = v)",
        R"(asm("membar.gl;"); y = x)"}) {
    EXPECT_THAT(error_of(expression), HasSubstr(device().is_cuda() ? "but 2.5" : "is GPU only"));
  }
  EXPECT_THAT(error_of("y = no_such(x)"), Not(HasSubstr("GPU only")));
}

TEST_P(Names, OfOutputsMayBeCapturedAndBound) {
  EXPECT_EQ(value_of(R"(y = x; if (x < 0) printf("%s %f", "x is", x), printf("!"))"), 2.5);
  EXPECT_EQ(value_of("auto put = [&y](float v) { y = v; }; put(x)"), 2.5);
  EXPECT_EQ(value_of("auto& o = y; auto p = &o; auto q = y; *p = 0; [=] { q = x; }()"), 2.5);
  for (const char* expression :
       {"auto& o = y; o += x", "auto& o = y; float v = o; y = v", "y = y", "auto o = y; y = o",
        "y = x > 0 ? y : 0", "if (y) y = x", "y = bit_cast<double>(y)", R"(printf("%f", y))"}) {
    EXPECT_THAT(error_of(expression), HasSubstr("write-only")) << expression;
  }
}

TEST(KernelSource, HoldsNothingForVariablesWithAFunctionsName) {
  const auto source_of = [](const std::string& expression) {
    float data = 0;
    const View view(&data, Dtype::F32, {1}, Device::host());
    const std::string source =
        Inspection(shared_engine(), {expression, {"std"}, {"y0"}}, {view}, {view}, {"host"})
            .source();
    return std::count(source.begin(), source.end(), '\n');
  };
  EXPECT_EQ(source_of("const float norm = std, normal = 1, j1 = 2; y0 = norm * normal + j1"),
            source_of("y0 = 1"));
}

}  // namespace
}  // namespace kgen::test
