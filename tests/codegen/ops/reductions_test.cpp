// Which calls are reductions, where they are refused, and which pass each is given.
#include "codegen/ops/operation.hpp"
#include "tests/support/throws.hpp"

namespace kgen::test {
namespace {

/// A digit for each reduction, in the order of the text.
std::string passes(const std::string& expression, const std::string& preamble = "") {
  const Elementwise operation(expression, {"x", "w"}, {"y", "z"}, {.preamble = preamble});
  std::string digits;
  for (const auto& call : codegen::Operation::of(operation).analysis.reductions.calls)
    digits += std::to_string(call.pass);
  return digits;
}

TEST(Passes, AreSharedByIndependentReductions) {
  for (const char* const expression : {
           "y = sum(x) + amax(w)",
           "y = mean(x); z = var(x)",
           "float a = sum(x), b = sum(w); y = a + b",
           "auto d = x - w; float a = sum(d); a /= 2; z = sum(d * d)",
           "float d = x; if (w < 0) d = 0; y = sum(d); z = sum(d * d)",
           "float d = x; for (int i = 0; i < 3; ++i) { d *= d; } y = sum(d); z = amax(d)",
           "float d = x; y = sum(square_of(d)); z = sum(square_of(d + 1))",
           "float d = x + EPS; y = sum(d * EPS); z = sum(d)",
           "float d = index & 1; y = sum(d <= 0 && x != w); z = any(d >= 1)",
           "const float m = sum(x); if (m > 0) { y = exp(m); } z = sum(exp(w))",
           "float s, c; sincos(x, &s, &c); const float u = s, v = c; y = sum(u); z = sum(v)",
           ("auto add = [](float a, float b) { return a + b; }; y = reduce(x, 0, add); "
            "z = reduce(w, 0, [](float a, float b) { a *= b; return a; })"),
           "struct P { float v; }; auto p = P{x}; y = reduce(p, P{}, f).v; z = sum(p.v)",
           "kgen_check(x > 0); y = sum(x); z = sum(w)",
       }) {
    EXPECT_EQ(passes(expression,
                     "#define EPS (1e-5f)\n"
                     "__device__ float square_of(const float& v) { return v * v; }"),
              "00")
        << expression;
  }
}

TEST(Passes, FollowAChainToAnyDepth) {
  EXPECT_EQ(passes("y = sum(x - mean(x - amax(x))) + amin(w)"), "2100");
  EXPECT_EQ(passes("const float m = mean(x), d = x - m, e = w; y = sum(d * d); z = sum(e)"), "010");
  EXPECT_EQ(passes("float t = sum(x); t = sum(t * x); t = sum(t * x); y = t"), "012");
}

// In each, the second reduction needs the first. Too early a pass would be a silent wrong answer.
TEST(Passes, FollowAValueHoweverItTravels) {
  const std::vector<std::pair<std::string, std::string>> programs{
      {"complex<float> t = sum(x); y = sum(t)", ""},
      {"float t(sum(x)); y = sum(t)", ""},
      {"float (t) = sum(x); y = sum(t)", ""},
      {"float a = 0, t{sum(x)}; y = sum(t)", ""},
      {"float t = 0; t += sum(x); y = sum(t)", ""},
      {"int t = 1; z = t <<= sum(x); y = sum(t)", ""},
      {"float t, u; u = t = sum(x); y = sum(t)", ""},
      {"float t = 0; y = (t = sum(x), sum(t))", ""},
      {"const float m = sum(x); float a, t; w > 0 ? a : t = m; y = sum(t)", ""},
      {"float t; here: t = sum(x); y = sum(t)", ""},
      {"float t = 0; if (sum(x) > 0) t = 1; y = sum(t)", ""},
      {"float t = 0; if (sum(x) > 0) { z = 1; } else { t = 1; } y = sum(t)", ""},
      {"const float m = sum(x); int t = 0; do { ++t; } while (t < m); y = sum(t)", ""},
      {"int t = 0; z = sum(x) > 0 && t++; y = sum(t)", ""},
      {"int t = 0; switch (argmax(x)) { case 0: t = 1; } y = sum(t)", ""},
      {"{ const float x = sum(w); y = sum(x); }", ""},
      {"if (float x = sum(w); sum(x) > 0) y = 1", ""},
      {"const float t = 0; { const float t = sum(w); y = sum(t); }", ""},
      {"float t = 0; const float* const p = &t; t = sum(x); y = sum(*p)", ""},
      {"float t = 0; const auto p = &t; const auto q = p; *q = sum(x); y = sum(t)", ""},
      {"float t = 0; const float& r = t; t = sum(x); y = sum(r)", ""},
      {"float t = 0; auto&& r = t; r = sum(x); y = sum(t)", ""},
      {"float t = 0; decltype(auto) r = (t); r = sum(x); y = sum(t)", ""},
      {"float t = 0; const Ref r = t; t = sum(x); y = sum(r)", "using Ref = float&;"},
      {"float t[2]; float* p = t; t[0] = sum(x); y = sum(*p)", ""},
      {"float t; z = modf(sum(x), &t); y = sum(t)", ""},
      {"float t = 0, u = sum(x); z = (std::swap(t, u), 0); y = sum(t)", ""},
      {"float t = 0; const auto get = [&] { return t; }; t = sum(x); y = sum(get())", ""},
      {"const float m = sum(x); auto get = [=] { return m; }; y = sum(get())", ""},
      {"float t = 0, u = set(t, sum(x)); y = sum(t)", "float set(float& a, float b);"},
      {"float t = 0; const Holder h = t; t = sum(x); y = sum(h.r)",
       "struct Holder { const float& r; Holder(const float& v) : r(v) {} };"},
      {"S s; z = s.add(sum(x)); y = sum(s.v)", "struct S { float v; float add(float); };"},
      {"const S s = {}; z = s.add(sum(x)); y = sum(s.v)", "struct S { mutable float v; };"},
      {"S s; z = s << sum(x); y = sum(s.v)", "struct S { float operator<<(float); };"},
      {"S s(sum(x)); y = sum(s(w))", "struct S { float operator()(float); };"},
      {"const auto [a, t] = S{sum(x), 0}; y = sum(a)", "struct S { float a, b; };"},
      {"const float m = sum(x); y = sum(CENTRED)", "#define CENTRED (x - m)"},
      {"const float m1 = sum(x); y = sum(M(1))", "#define M(n) m##n"},
      {"float t = 0; TARGET = sum(x); y = sum(t)", "#define TARGET t"},
      {"#if 0\nconst\n#endif\nfloat t = 0; if (sum(x)) t = 1; y = sum(t)", ""},
      {"kgen_check(x < mean(x)); y = sum(x)", ""},
      {"const float m = mean(x); if (x > m) kgen_check(w > 0); y = sum(x)", ""},
      {"const float m = mean(x); SKIP; y = sum(x)", "#define SKIP if (x > m) return"},
  };
  for (const auto& [expression, preamble] : programs) {
    EXPECT_EQ(passes(expression, preamble), "01") << expression;
  }
}

TEST(Reductions, AreRefusedWhereAnElementMightSkipOrRepeatThem) {
  const std::vector<std::pair<std::string, std::string>> programs{
      {"if (x > 0) y = sum(x)", "inside a branch"},
      {"if (x > 0) { y = 1; } else if (sum(x) > 0) y = 2", "inside a branch"},
      {"y = x > 0 ? sum(x) : 0", "inside a branch"},
      {"y = x > 0 ? 0 : f(1, sum(x))", "inside a branch"},
      {"y = x > 0 && any(w)", "after && or ||"},
      {"switch (index) { case 0: y = sum(x); }", "inside a branch"},
      {"#ifdef __CUDA_ARCH__\ny = sum(x);\n#endif", "inside a branch"},
      {"if (x > 0) return; y = sum(x)", "after a return"},
      {"again: y = sum(x); if (x > 0) goto again", "with a goto"},
      {"for (int i = 0; i < 2; ++i) y = sum(x)", "inside a loop"},
      {"while (sum(x) > 0) {}", "inside a loop"},
      {"do { y = sum(x); } while (false)", "inside a loop"},
      {"auto f = [&] { return sum(x); }; y = f()", "inside a lambda"},
      {"#define TOTAL sum(x)\ny = TOTAL", "inside a macro"},
      {"#define TWICE(v) (v + v)\ny = TWICE(sum(x))", "an argument of a macro"},
      {"#define WHEN if (x > 0)\nWHEN y = sum(x)", "after a macro with a branch"},
  };
  for (const auto& program : programs) {
    KGEN_EXPECT_THROW(passes(program.first), InvalidArgument, program.second) << program.first;
  }
  KGEN_EXPECT_THROW(passes("y = f(x)", "float f(float v) { return sum(v); }"), InvalidArgument,
                    "inside a helper");
  std::string many = "y = 0";
  for (int i = 0; i < 65; ++i) many += " + sum(x)";
  KGEN_EXPECT_THROW(passes(many), InvalidArgument, "limit of 64 reductions");
}

TEST(Passes, KeepALoopFromRunningOnAnUnknownValue) {
  const std::string helpers =
      "namespace n { float grow(float v) { while (v < 9) v *= 2; return v; } }"
      "float twice(float v) { if (v) { v = n::grow(v); } return v; }"
      "int depth(int n) { if (n == 1) { return 0; } return 1 + depth(n / 2); }"
      "float cube(float v) { for (int i = 0; i < 2; ++i) { v *= v; } return v; }";
  EXPECT_EQ(passes("float t = amin(x); while (t > 1) t /= 2; y = sum(w)"), "01");
  EXPECT_EQ(passes("float t = amin(x); y = sum(w) + twice(t)", helpers), "01");
  EXPECT_EQ(passes("y = sum(twice(x)) + sum(twice(w)) + cube(sum(x))", helpers), "000");
  for (const char* const expression :
       {"y = twice(sum(x))", "y = depth(sum(x))", "const float t = sum(x), u = n::grow(t)",
        "{ float t = sum(x); for (; t < 9; t *= 2) {} }",
        "auto f = [](float v) { do v *= 2; while (v < 9); return v; }; y = f(sum(x))"}) {
    KGEN_EXPECT_THROW(passes(expression, helpers), InvalidArgument, "might never end")
        << expression;
  }
}

TEST(Reductions, MayComeBeforeOrAfterABranch) {
  EXPECT_EQ(passes("if (sum(x) > 0) y = 1"), "0");
  EXPECT_EQ(passes("y = any(x) ? 1 : 2; z = (x > 0 ? 1 : 2) + sum(x > 0 ? x : 0)"), "00");
  EXPECT_EQ(passes("for (;;) { break; } y = sum(x); return"), "0");
}

TEST(Reductions, AreHiddenByTheUsersNames) {
  const Elementwise named("sum = mean + var", {"mean", "var"}, {"sum"});
  EXPECT_FALSE(codegen::Operation::of(named).reduces());
  EXPECT_EQ(passes("auto sum = [](float v) { return v; }; y = sum(x)"), "");
  EXPECT_EQ(passes("y = mean(x, w)", "float mean(float a, float b) { return (a + b) / 2; }"), "");
  EXPECT_EQ(passes("y = any(x)", "#define any(v) ((v) != 0)"), "");
  EXPECT_EQ(passes("y = s.sum(x) + lib::prod(x) /* amax(x) */"), "");
  EXPECT_EQ(passes("y = sum(f(x))", "float f(float v) { float sum = v; return sum; }"), "0");
  EXPECT_EQ(passes("const float mean = mean(x); y = sum(x - mean)"), "01");
  EXPECT_EQ(passes("float mean = mean(x); z = mean; y = mean(w)"), "00");
  EXPECT_EQ(passes("y = sum(x, w)", "#define DEFINE(f) float f(float, float);\nDEFINE(sum)"), "");
  EXPECT_EQ(passes("y = V{x}.sum().re", "struct V { complex<float> sum() const; };"), "");
}

TEST(Reductions, AreHiddenOnlyWithinTheNamesScope) {
  EXPECT_EQ(passes("z = sum(w); auto sum = [](float v) { return v; }; y = sum(x)"), "0");
  EXPECT_EQ(passes("{ auto sum = [](float v) { return v; }; z = sum(w); } y = sum(x)"), "0");
  EXPECT_EQ(passes("struct S { float sum; }; y = sum(x)"), "0");
  EXPECT_EQ(passes("z = reduce(w, 0, [](float sum, float v) { return sum + v; }); y = sum(x)"),
            "00");
  EXPECT_EQ(passes("auto apply = [](auto sum) { return sum(1); }; y = apply(f)"), "");
}

}  // namespace
}  // namespace kgen::test
