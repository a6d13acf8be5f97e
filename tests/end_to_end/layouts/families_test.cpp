// One call for each path through the kernel families. Each checks that it takes the path it is for.
#include "tests/end_to_end/layouts/reference.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/planning.hpp"

namespace kgen::test {
namespace {

using codegen::Access;
using codegen::KernelFamily;
using codegen::Variant;

class Families : public DeviceTest {
 protected:
  /// Checks the result and the family, and returns the variant for a closer look.
  Variant check(const KernelFamily* family, Job job, const std::vector<std::string>& outputs,
                const std::vector<std::string>& inputs) {
    const Case test = Case::of(job, outputs, inputs);
    EXPECT_TRUE(runs_correctly(context(), test));
    const Variant variant = plan_of(test.call()).variant;
    EXPECT_EQ(variant.traversal.family, family) << outputs[0];
    return variant;
  }

  Variant check_copy(const KernelFamily* family, const std::string& output,
                     const std::string& input) {
    return check(family, Job::Copy, {output}, {input});
  }
};
KGEN_ON_EACH_DEVICE(Families);

TEST_P(Families, FlatWithMixedWidthsScalarsAndTwoOutputs) {
  const Variant v =
      check(&codegen::kFlat, Job::Mix, {"u32[4099]", "u16[4099]"}, {"u8[4099]", "u16(9)", "u64[]"});
  EXPECT_EQ(v.traversal.vector_width, 4);
}

TEST_P(Families, FlatKeepsElementsThatAreNotAssigned) {
  check(&codegen::kFlat, Job::Sometimes, {"u8[1000]+3", "u8[1000]"}, {"u8[1000]+3"});
}

TEST_P(Families, FlatReadsBytesAtEveryMisalignment) {
  for (int offset = 1; offset < 16; ++offset) {
    const Variant v = check_copy(&codegen::kFlat, "u8[333]", "u8[333]+" + std::to_string(offset));
    EXPECT_EQ(v.operands[0].access, Access::Unaligned);
  }
}

TEST_P(Families, StridedRowsWithBroadcasts) {
  const Variant v = check(&codegen::kStrided, Job::Placed, {"u16[5,6,64]"},
                          {"u16[5,6,64]:[64,320,1]", "u16[64]", "u32[5,6,1]"});
  EXPECT_EQ(v.traversal.vector_width, 8);
  EXPECT_EQ(v.operands[0].access, Access::Aligned);
  EXPECT_EQ(v.operands[2].access, Access::Repeated);
}

TEST_P(Families, StridedReversedRows) {
  const Variant v = check_copy(&codegen::kStrided, "u16[9,64]", "u16[9,64]:[64,-1]+63");
  EXPECT_EQ(v.operands[0].access, Access::Aligned);
  EXPECT_TRUE(v.operands[0].reversed);
}

TEST_P(Families, StridedRunsCrossOddRows) {
  const Variant v = check(&codegen::kStrided, Job::Mix, {"u16[3,11,7,7]"},
                          {"u16[3,11,7,7]", "u16[11,1,1]", "u16[7,7]"});
  EXPECT_EQ(v.traversal.vector_width, 8);
  EXPECT_EQ(v.operands[1].access, Access::PerRow);
  EXPECT_EQ(v.operands[2].access, Access::Scattered);
}

TEST_P(Families, StridedAlignsLongRowsOneByOne) {
  check_copy(&codegen::kPeeledRows, "u16[19,1021]:[1027,1]+5", "u16[19,1021]:[1025,1]+1");
}

TEST_P(Families, StridedReadsShortRowsNearTheirNeighbours) {
  check_copy(&codegen::kStrided, "u32[24,5,256,16]", "u32[24,5,256,16]:[16,384,1920,1]");
}

TEST_P(Families, StridedCrossesLongerRowsInALargeCall) {
  const Variant v = check(&codegen::kStrided, Job::Mix, {"u16[30,29,325]"},
                          {"u16[30,29,325]:[325,9750,-1]+324", "u8[30,1,325]", "u16[30,29,1]"});
  EXPECT_EQ(v.traversal.vector_width, 8);
  EXPECT_EQ(v.operands[0].access, Access::TwoRows);
  EXPECT_EQ(v.operands[1].access, Access::TwoRows);
}

TEST_P(Families, StridedInterleavesTheRepeatsOfALargeBroadcastInput) {
  for (const std::string shape : {"[3,550002]", "[3,550001]"}) {
    const Case test = Case::of(Job::Mix, {"u64" + shape, "u64" + shape, "u64" + shape},
                               {"u64" + shape, "u8[" + shape.substr(3)});
    EXPECT_TRUE(runs_correctly(context(), test));
    EXPECT_NE(program_of(test.call()).source.find("= Interleaved<"), std::string::npos);
  }
}

TEST_P(Families, StridedPrefetchesTheEndsOfRowsWithGaps) {
  for (const std::string output : {"u32[7000,42]:[44,1]+1", "u8[300,1001]:[1003,1]"}) {
    const Case test = Case::of(Job::Sometimes, {output}, {output.substr(0, output.find(':'))});
    EXPECT_TRUE(runs_correctly(context(), test));
    EXPECT_NE(program_of(test.call()).source.find("RowEndsPrefetched<OutputArray"),
              std::string::npos);
  }
}

TEST_P(Families, FlatVectorsAreAlignedInEveryOutputOfALargeCall) {
  const Variant v =
      check(&codegen::kFlat, Job::Mix, {"u16[300001]", "u16[300001]+2"}, {"u16[300001]"});
  EXPECT_EQ(v.traversal.vector_width, 2);
}

TEST_P(Families, TiledForEachElementSize) {
  for (const std::string dtype : {"u8", "f16", "f32", "f64", "c128"}) {
    const Variant v =
        check_copy(&codegen::kTiled, dtype + "[144,272]", dtype + "[144,272]:[1,144]");
    EXPECT_EQ(v.operands[0].access, Access::Aligned);
    EXPECT_EQ(tile_of(v).halo, 0);
  }
}

TEST_P(Families, TiledWithOddExtents) {
  const Variant v = check_copy(&codegen::kTiled, "u16[131,259]", "u16[131,259]:[1,131]");
  EXPECT_EQ(v.operands[0].access, Access::Unaligned);
  EXPECT_NE(tile_of(v).halo, 0);
}

TEST_P(Families, TiledOddLinesOfEachElementSize) {
  for (const std::string dtype : {"u8", "u32", "u64"}) {
    const Variant v =
        check_copy(&codegen::kTiled, dtype + "[101,2603]+1", dtype + "[101,2603]:[1,101]+3");
    EXPECT_NE(tile_of(v).halo, 0);
  }
}

TEST_P(Families, TiledShortOddLinesLieInOneTile) {
  const Variant v = check_copy(&codegen::kTiled, "u16[3,512,197]", "u16[3,512,197]:[100864,1,512]");
  EXPECT_GT(tile_of(v).steps[codegen::kDirectAxis], 197);
}

TEST_P(Families, TiledLinesShorterThanARun) {
  check(&codegen::kTiled, Job::Sometimes, {"u8[3000,11]:[13,1]+2"}, {"u8[3000,11]:[1,3000]"});
}

TEST_P(Families, TiledReadsAFewLongMisalignedColumns) {
  check_copy(&codegen::kTiled, "u16[259,2560]", "u16[259,2560]:[1,259]");
}

TEST_P(Families, TiledHaloIsCountedInPixels) {
  const Variant v = check_copy(&codegen::kTiled, "u8[2,16,16,3,14,14]",
                               "u8[2,16,16,3,14,14]:[150528,3136,14,50176,224,1]");
  EXPECT_EQ(tile_of(v).halo, 4);
}

TEST_P(Families, TiledReadsWholeRunsBeforeAJump) {
  const Variant v =
      check_copy(&codegen::kTiled, "u16[6,29,46,39]", "u16[6,29,46,39]:[1131,1,6786,29]");
  EXPECT_EQ(v.operands[0].shared_width, 8);
}

TEST_P(Families, TiledLoadsAreWideUnlessAnInputHasGaps) {
  const auto is_wide = [&](const std::string& input) {
    return tile_of(check(&codegen::kTiled, Job::Mix, {"u32[16,2048]"}, {"u32[16,2048]", input}))
        .l2_prefetch;
  };
  EXPECT_TRUE(is_wide("u32[16,2048]:[1,16]"));
  EXPECT_FALSE(is_wide("u32[16,2048]:[1,64]"));
}

TEST_P(Families, TiledQuarterTurn) {
  const Variant v = check_copy(&codegen::kTiled, "u8[77,160]", "u8[77,160]:[-1,77]+76");
  EXPECT_TRUE(v.operands[0].reversed);
}

TEST_P(Families, TiledOverSeveralAxes) {
  const Variant v =
      check_copy(&codegen::kTiled, "u32[8,5,3,5,12]", "u32[8,5,3,5,12]:[1,8,40,120,600]");
  EXPECT_GT(tile_of(v).ranks[codegen::kDirectAxis], 1);
  EXPECT_GT(tile_of(v).ranks[codegen::kTransposedAxis], 1);
}

TEST_P(Families, TiledInputsInThreeOrders) {
  const Variant v =
      check(&codegen::kTiled, Job::Placed, {"u32[20,24,28]"},
            {"u32[20,24,28]", "u16[20,24,28]:[672,1,24]", "u32[20,24,28]:[1,20,480]"});
  EXPECT_TRUE(v.operands[1].through_shared() && v.operands[2].through_shared());
}

TEST_P(Families, TiledChannelsApartAndTogether) {
  const Variant apart = check(&codegen::kTiled, Job::Mix, {"u16[2,3,4096]"},
                              {"u8[2,3,4096]:[12288,1,3]", "u32[3,1]"});
  EXPECT_EQ(apart.operands[0].shared_width, 16);
  const Variant together =
      check_copy(&codegen::kTiled, "u8[2,4099,3]", "u8[2,4099,3]:[12297,1,4099]");
  EXPECT_EQ(together.traversal.vector_width, 16);
}

TEST_P(Families, TiledSmallMatrices) {
  EXPECT_EQ(
      check_copy(&codegen::kTiled, "u16[2500,3,3]", "u16[2500,3,3]:[9,1,3]").traversal.vector_width,
      8);
}

TEST_P(Families, TiledPixelsOfThreeBytes) {
  const Variant v = check_copy(&codegen::kTiled, "u8[80,112,3]", "u8[80,112,3]:[3,240,1]");
  EXPECT_EQ(tile_of(v).steps[codegen::kInnerAxis], 3);
}

TEST_P(Families, TiledOddRowsOfTwentyOneBytes) {
  const Variant v = check_copy(&codegen::kTiled, "u8[1600,8,21]", "u8[1600,8,21]:[21,33600,1]");
  EXPECT_EQ(tile_of(v).steps[codegen::kInnerAxis], 21);
}

TEST_P(Families, TiledLinesOfBothSidesRunAlongAnAxisThatFollowsBoth) {
  const Variant v = check_copy(&codegen::kTiled, "u8[4,5001,14]", "u8[4,5001,14]:[1,4,20004]");
  EXPECT_EQ(tile_of(v).direct.line_axis(), codegen::kOuterAxis);
  EXPECT_EQ(tile_of(v).shared[0].side.line_axis(), codegen::kOuterAxis);
}

TEST_P(Families, TiledLongLinesArePeeledWithoutAHalo) {
  const Variant v = check_copy(&codegen::kTiled, "u16[9,611,49]", "u16[9,611,49]:[29939,1,611]+1");
  EXPECT_EQ(tile_of(v).halo, 0);
  EXPECT_TRUE(tile_of(v).direct.partial);
}

TEST_P(Families, TiledOutputInAnotherOrder) {
  const Variant v =
      check(&codegen::kTiled, Job::Mix, {"u8[144,272]", "u8[144,272]:[1,144]"}, {"u16[144,272]"});
  EXPECT_FALSE(v.operands[0].through_shared());
  EXPECT_EQ(v.operands[2].shared_width, 16);
  EXPECT_EQ(v.operands[2].access, Access::Aligned);
}

TEST_P(Families, TiledOutputThatLiesAsTheInputDoesIsStoredDirectly) {
  const Variant v = check(&codegen::kTiled, Job::Placed, {"u32[144,272]:[1,144]", "u16[144,272]"},
                          {"u16[144,272]"});
  EXPECT_TRUE(v.operands[1].through_shared());
  EXPECT_FALSE(v.operands[0].through_shared() || v.operands[2].through_shared());
}

TEST_P(Families, TiledMisalignedOutputsKeepElementsThatAreNotAssigned) {
  const Variant v =
      check(&codegen::kTiled, Job::Sometimes,
            {"u8[531,523]+1", "u8[531,523]:[1,533]+3", "u32[531,523]:[1,531]"}, {"u32[531,523]"});
  EXPECT_EQ(v.operands[2].access, Access::Unaligned);
  EXPECT_EQ(v.operands[3].access, Access::Unaligned);
}

TEST_P(Families, TiledOutputThatIsOnlyAlignedDifferentlyGoesThroughSharedMemory) {
  for (const Job job : {Job::Mix, Job::Sometimes}) {
    const Variant v =
        check(&codegen::kTiled, job, {"u8[53,32,155]", "u8[53,32,155]:[155,8215,1]+1"},
              {"u32[53,32,155]:[32,1,1696]"});
    EXPECT_FALSE(v.operands[1].through_shared());
    EXPECT_EQ(v.operands[2].shared_width, 16);
  }
}

TEST_P(Families, TiledInputWithShortRowsInAnotherOrder) {
  const Variant v = check(&codegen::kTiled, Job::Mix, {"u16[131,520,4]"},
                          {"u16[131,520,4]:[4,524,1]", "u16[131,520,4]:[520,1,68120]"});
  EXPECT_TRUE(v.operands[0].through_shared());
}

TEST_P(Families, TiledMisalignedBytesWithBlocksThatAreNoPowerOfTwo) {
  const Variant v = check_copy(&codegen::kTiled, "u8[531,1523]", "u8[531,1523]:[1,531]");
  EXPECT_EQ(v.traversal.max_threads, 384);
}

TEST_P(Families, TiledOutputsWithShortAxes) {
  check(&codegen::kTiled, Job::Mix, {"u8[7,40001]", "u8[7,40001]:[1,7]"}, {"u16[7,40001]"});
  check(&codegen::kTiled, Job::Placed, {"u8[2001,12,12]", "u16[2001,12,12]:[144,1,12]"},
        {"u16[2001,12,12]"});
}

TEST_P(Families, TiledInputAndOutputInTwoOtherOrders) {
  const Variant v = check(&codegen::kTiled, Job::Mix, {"u32[20,24,28]", "u16[20,24,28]:[672,1,24]"},
                          {"u32[20,24,28]:[1,20,480]"});
  EXPECT_TRUE(v.operands[0].through_shared() && v.operands[2].through_shared());
}

TEST_P(Families, ExactKernels) {
  for (const char* input : {"u16[70,90]", "u16[70,90]:[91,1]", "u16[70,90]:[1,70]"}) {
    Case test = Case::of(Job::Placed, {"u16[70,90]"}, {input});
    test.exact = true;
    EXPECT_TRUE(runs_correctly(context(), test));
  }
}

}  // namespace
}  // namespace kgen::test
