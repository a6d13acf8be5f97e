#include <gmock/gmock.h>

#include "codegen/manifest/manifest.hpp"
#include "codegen/types/view.hpp"
#include "kgen/error.hpp"
#include "tests/support/throws.hpp"

namespace kgen::codegen {
namespace {

std::string sized_line(const std::string& input, const std::string& sizes) {
  return R"({"op": "copy", "out": ["f32[]"], "in": [")" + input + R"("], "sizes": )" + sizes + "}";
}

/// The input of each call, as its entry spells it, having checked that its view agrees.
std::vector<std::string> sized_inputs(const std::string& input, const std::string& sizes) {
  std::vector<std::string> texts;
  for_each_call(parse_manifest_line(sized_line(input, sizes)), [&](const ManifestEntry& entry,
                                                                   const OwnedOperands& bound) {
    const OwnedOperands fresh =
        parse_manifest_line(format_manifest_line(entry)).call()->bind_placeholders();
    EXPECT_EQ(format_view(*bound.inputs[0].view()), format_view(*fresh.inputs[0].view()));
    EXPECT_EQ(bound.inputs[0].view()->data(), fresh.inputs[0].view()->data());
    texts.push_back(format_operand(entry.call()->inputs[0]));
  });
  return texts;
}

TEST(Sizes, ALineStandsForEveryCombination) {
  EXPECT_THAT(
      sized_inputs("f32[B,2*T]", R"({"B": [0, 1], "unused": [1, 9], "T": [2.0, 3], "gap": null})"),
      testing::ElementsAre("f32[0,4]", "f32[1,4]", "f32[0,6]", "f32[1,6]"));
  EXPECT_THAT(sized_inputs("u8[2,T]:[-T,T * T*3]+n_2*T", R"({"T": [1, 2], "n_2": [5, 5]})"),
              testing::ElementsAre("u8[2,1]:[-1,3]+5", "u8[2,2]:[-2,12]+10"));
  EXPECT_THAT(sized_inputs("f32[4*8]", "{}"), testing::ElementsAre("f32[32]"));
}

TEST(Sizes, AreWrittenAsTheyAreRead) {
  const std::string line =
      sized_line("f32[T,32]:[-1*T,128*T*B]+64*T", R"({"T": [1, 50], "B": [1, 2]})");
  EXPECT_EQ(format_manifest_line(parse_manifest_line(line)), line);
}

TEST(Sizes, BadOnesAreRefusedWithTheirCause) {
  const auto refused = [](const char* input, const std::string& sizes, const char* cause) {
    KGEN_EXPECT_THROW(parse_manifest_line(sized_line(input, sizes)), InvalidArgument, cause);
  };
  refused("f32[token]", R"({"tokens": [1, 2]})", R"(did you mean "tokens")");
  refused("f32[T]", "null", R"(unknown size "T")");
  refused("f32[T]", R"({"T": [2, 1]})", R"(size "T" is empty)");
  refused("f32[T]", R"({"T": [1, 2], "T": [1, 3]})", "given twice");
  refused("f32[T]", R"({"T": [1, 2], "2T": [1, 3]})", "needs a name");
  refused("f32[T*]", R"({"T": [1, 2]})", "expected a whole number");
  refused("f32[T*T*T*T]", R"({"T": [1, 1000000]})", "2^62");
  refused("f32[T]:[-1]+7", R"({"T": [1, 9]})", "at least +8");
  for (const char* sizes :
       {"[1, 2]", R"({"T": 4})", R"({"T": [1]})", R"({"T": [-1, 2]})", R"({"T": [1, 2.5]})",
        R"({"T": [1, 1e19]})", R"({"T": ["1", "2"]})", R"({"T": {"a": [1, 2]}})"}) {
    refused("f32[T]", sizes, "least and greatest");
  }
  std::string many = R"({"T": [1, 1])";
  for (int i = 0; i < 32; ++i) many += ", \"n" + std::to_string(i) + "\": [1, 1]";
  refused("f32[T]", many + "}", "32 names");
  KGEN_EXPECT_THROW(parse_manifest_line(R"({"source": "", "sizes": {}})"), InvalidArgument,
                    "does not go with");
  KGEN_EXPECT_THROW(sized_inputs("f32[T]:[-1]+U", R"({"T": [1, 3], "U": [0, 3]})"), InvalidArgument,
                    "with T=2, U=0: ");
}

TEST(Sizes, TooManyCombinationsAreRefusedOnReading) {
  const auto read = [](const std::string& sizes) {
    return parse_manifest_line(sized_line("f32[A,B]", sizes));
  };
  EXPECT_THAT(read(R"({"A": [1, 1000], "B": [1, 10000]})").sizes, testing::SizeIs(2));
  KGEN_EXPECT_THROW(read(R"({"A": [1, 11], "B": [1, 909091]})"), InvalidArgument,
                    "10000001 combinations");
  KGEN_EXPECT_THROW(read(R"({"A": [1, 4294967296], "B": [1, 4294967296]})"), InvalidArgument,
                    "10^7");
  KGEN_EXPECT_THROW(read(R"({"A": [1, 101], "B": [1, 100]}, "exact": true)"), InvalidArgument,
                    "a kernel of each");
}

}  // namespace
}  // namespace kgen::codegen
