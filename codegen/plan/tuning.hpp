// The numbers behind the planner's rules.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kgen::codegen {

// Facts about every supported GPU.

inline constexpr int kWarpThreads = 32;
inline constexpr int kAccessBytes = 16;  ///< The widest load or store.
inline constexpr int kSectorBytes = 32;  ///< What L2 and DRAM move at once.
inline constexpr int kCacheLineBytes = 128;
inline constexpr int kBankBytes = 4;
inline constexpr int kMaxClusterBlocks = 8;  ///< On those that have clusters.
/// A block's static shared memory, less some room to align what is in it.
inline constexpr int kStaticSharedBytes = 47 << 10;

/// These were chosen on an H100 and an H200 with `kgen bench`, or by timing NVRTC.
namespace tuning {

/// Below this many elements the launch costs more than any layout can, so the planner avoids
/// choices that would need a kernel of their own.
inline constexpr std::int64_t kLargeCall = 1 << 18;
/// The most copies of an expression in one kernel, which bounds its compile time and registers.
inline constexpr int kMaxCopies = 32;
/// An offset is a sum with a term an axis, written out for each operand and often for each element.
/// These bound the terms for a vector, and for one cell of a tile, and so the compile time.
inline constexpr std::size_t kMaxTermsInVector = 2048;
inline constexpr std::size_t kMaxTermsInTile = 128;
/// An element's first reads or writes of an indexed operand go through vectors in registers.
inline constexpr std::size_t kMaxIndexedVectors = 8;

// Inlining. A cost is the time that NVRTC takes over some code, with one addition's as the unit.

/// Of a call of a light and of a heavy function, as codegen/ops/work.hpp has them.
struct FunctionCosts {
  int light;
  int heavy;
};
inline constexpr FunctionCosts kFloatCosts{30, 220};
inline constexpr FunctionCosts kDoubleCosts{75, 220};
inline constexpr FunctionCosts kComplexCosts{500, 1400};
/// An expression is called if its copies past kFreeCopies would cost more: about 0.15 seconds.
inline constexpr int kMaxInlinedCost = 3500;
inline constexpr int kFreeCopies = 2;
/// With more outputs than this, a call's results would not fit in registers.
inline constexpr std::size_t kMaxCalledOutputs = 16;
/// An expression is *ordinary* if its operations and light functions cost at most
/// kOrdinaryLightCost, and its heavy functions at most kOrdinaryHeavyCost.
inline constexpr int kOrdinaryLightCost = 400;
inline constexpr int kOrdinaryHeavyCost = 5 * kFloatCosts.heavy;
/// It then runs near memory's speed, where a call would show, so its copies may cost this much.
inline constexpr int kMaxOrdinaryInlinedCost = 30000;
/// kOrdinaryLightCost is this many times as high with reductions or subscripts: a call repeats a
/// row's own work for each element, and reads an indexed input without vectors.
inline constexpr int kOrdinaryScale = 2;

// The flat, strided, general and multi-tensor families.

/// Small enough to fill a multiprocessor whatever the kernel's use of registers.
inline constexpr int kPointwiseThreads = 256;
/// Bytes of loads that a thread should have in flight to cover the latency of memory.
inline constexpr int kBytesInFlight = 16;
/// In a large call, this many times as many if it must wait for its subscripts first.
inline constexpr int kIndexedScale = 2;
/// More vectors a thread than this gain nothing, and cost registers.
inline constexpr int kMaxUnroll = 4;
/// The general kernel's vectors are one element, so it needs a second in flight.
inline constexpr int kGeneralUnroll = 2;
/// Rows with at least this many vectors are worth peeling one by one.
inline constexpr std::int64_t kPeeledRowVectors = 32;
/// In a large call, vectors cross rows with fewer than this many, if the output has no gaps.
inline constexpr std::int64_t kCrossedRowVectors = 256;
/// A vector up to this size may cross short rows even if an operand is then scattered: narrower
/// stores would cost more than those loads.
inline constexpr int kNarrowVectorBytes = 4;
inline constexpr int kNarrowVectorBytesIfLarge = 8;
/// A thread does not wait for its stores, so a kernel that only writes needs this many times the
/// bytes in flight.
inline constexpr int kWriteOnlyScale = 2;
/// A small call's blocks are halved to reach all multiprocessors, but not below this.
inline constexpr int kMinPointwiseThreads = 2 * kWarpThreads;
/// DRAM is slow at rows shorter than this, unless their neighbours are read at about the same time.
inline constexpr std::int64_t kShortRowBytes = 256;
/// Reordering axes for such rows must leave this much of the output contiguous.
inline constexpr std::int64_t kMinWriteBytes = 256;
/// An axis is split for that only into more pieces than this; a shorter one is taken whole.
inline constexpr std::int64_t kMinSplitPieces = 4;
/// An output's rows of up to this many elements gain from a prefetch of their partial sectors.
inline constexpr std::int64_t kMaxPrefetchedRow = 2048;
/// L2 no longer holds a broadcast input once this much has moved since it was last read.
inline constexpr std::int64_t kL2ReuseBytes = 16 << 20;
/// That takes more positions than this, even with the most and the widest operands.
inline constexpr std::int64_t kMinL2ReusePositions = kL2ReuseBytes / (64 * kAccessBytes);
/// The input's repeats are then interleaved, unless a repeat reads each element this often.
inline constexpr std::int64_t kPositionsPerRereadElement = 16;
/// They take turns after two to the power of this many vectors, which is enough for DRAM's pages.
inline constexpr int kInterleaveShift = 12;
/// The arguments of a multi-tensor launch: every driver takes this much, and more slows a launch.
inline constexpr std::size_t kMultiTensorBytes = 4096;

// The tiled family.

/// In a call this small with a tile axis this short, L1 does a tile's work for less.
inline constexpr std::int64_t kTinyCall = 1 << 14;
inline constexpr std::int64_t kShortTileAxis = 16;
/// Shared memory has room for useful tiles of this many operands, with this many bytes a cell in
/// all.
inline constexpr std::size_t kMaxTransposed = 4;
inline constexpr int kMaxCellBytes = 32;
/// A fastest axis up to this long cannot fill a sector, so it becomes the tile's inner axis.
inline constexpr std::int64_t kInnerAxisBytes = 16;
/// So does one shorter than this, in a large call, if the widest vectors would not divide it.
inline constexpr int kOddInnerAxisBytes = 64;
/// Lines need no halo if each step along them is this long, since they then span many sectors.
inline constexpr int kNoHaloStepBytes = 32;
/// A tile axis takes in more of the layout's until it is this long, so few tiles are partly empty.
inline constexpr std::int64_t kLongTileAxis = 1024;
/// Once the other lines are this long, a direct axis that ends inside a sector is lengthened first.
inline constexpr std::int64_t kMinLineBytes = 96;
/// The most bytes that one tile moves and keeps in shared memory, so that several blocks share a
/// multiprocessor and one's loads overlap another's stores.
inline constexpr int kTileTrafficBytes = 80 << 10;
inline constexpr int kTileSharedBytes = 36 << 10;
/// An axis that one tile can soon cover grows first, once other lines are this long. A transposed
/// output's must be longer, since short stores cost more than short loads.
inline constexpr int kVeryShortLineBytes = 64;
inline constexpr int kVeryShortOutputLineBytes = 128;
/// With no halo, each line of a misaligned output ends in a partial sector, which is slow to write.
/// So such lines are made this many times as long as others; a half sector costs less.
inline constexpr int kPartialSectorWeight = 8;
inline constexpr int kHalfSectorWeight = 2;
/// A tile grows past this share of its most cells only to lengthen lines under kLongLineBytes.
inline constexpr int kUsualTilePercent = 56;
inline constexpr int kLongLineBytes = 256;
/// However many operands there are, a tile has this many cells, to give each thread some.
inline constexpr int kMinTileCells = 1024;
/// In a small call, all extents up to this share one tile size, and so one kernel.
inline constexpr std::int64_t kMinSmallTileExtent = 16;
/// Threads in a block. They are halved, down to kMinTileThreads, while each has under two vectors.
inline constexpr int kTileThreads = 512;
inline constexpr int kMinTileThreads = 64;
/// For blocks that write parts of the same sectors, which this makes up to a fifth faster.
inline constexpr int kSharedSectorThreads = 1024;
/// For bytes with a halo. 512 is up to a tenth slower on some shapes, and 256 a fifth on others.
inline constexpr int kByteHaloThreads = 384;
/// A thread holds a transposed input's vectors in registers until they have all arrived.
inline constexpr std::int64_t kMaxVectorsPerThread = 9;
/// Up to this size, half the threads are faster for a tile whose vectors cross short axes.
inline constexpr int kSmallTileBytes = 26 << 10;
/// Output lines up to this long lie in one tile, so that no other block writes to their sectors.
inline constexpr int kOneTileBytes = 480;
/// With this many times as many tiles along the direct axis as along the transposed one, blocks
/// follow the latter first if its operand is misaligned, so that shared cache lines stay in L2.
inline constexpr std::uint64_t kTransposedFirstRatio = 4;
/// Consecutive blocks take this many tiles along the outer axis if an input is contiguous along it.
inline constexpr int kTileStack = 8;
/// Extents up to these lie whole in a tile if vectors can then cross their ends. Each such extent
/// needs a kernel of its own, which only a large call repays.
inline constexpr std::int64_t kWholeExtent = 8;
inline constexpr std::int64_t kWholeExtentIfLarge = 128;
/// With three orders, a longer one of a transposed operand leaves the other two no room.
inline constexpr std::int64_t kWholeExtentInThreeOrders = 32;
/// All whole axes together have at most this many cells, which leaves the tile room for its lines.
inline constexpr std::int64_t kMaxWholeCells = 2 * kWholeExtentIfLarge;
/// With up to this many, a warp reads only a few input lines, each thread from another bank.
inline constexpr int kUnpaddedWholeCells = 4;
/// Transposed blocks of up to this many bytes still move at memory's speed.
inline constexpr int kFastByteBlock = 32;
/// An L2 prefetch is wasted on an input with more than one gap for every this many elements.
inline constexpr std::int64_t kElementsPerGap = 4;

// The row and column families.

/// A thread keeps its inputs in registers through all passes: this many bytes of them at most.
inline constexpr int kMaxHeldBytes = 128;
/// Vectors a thread in a large call, which share the cost of the shuffles and of each row's result.
inline constexpr int kRowUnroll = 4;
/// The most, if that lets a block or a cluster hold the row.
inline constexpr int kMaxRowUnroll = 8;
/// Each load of a short row covers this many vectors, so that sectors move whole.
inline constexpr int kMinRowLanes = 4;
/// The largest block for a long row, and how many of a cluster's must fit on a multiprocessor,
/// so that one's loads overlap another's arithmetic.
inline constexpr int kRowThreads = 512;
inline constexpr int kRowBlocks = 2;
/// A cluster's blocks have about this many warps if they can, since small blocks overlap better.
inline constexpr int kClusterWarps = 8;
/// A block of a split row, and the vectors a thread if they are not kept for another pass.
inline constexpr int kSplitThreads = 256;
inline constexpr int kSplitUnroll = 8;
/// A cluster that would have more warps than this takes kMaxRowUnroll vectors a thread instead.
/// That pays sooner if only a row's first element is stored, since the last pass needs no
/// registers.
inline constexpr int kPackedWarps = 128;
inline constexpr int kPackedWarpsNoStore = 32;
/// A thread that holds more 16-bit elements than this keeps them packed between passes.
inline constexpr int kUnpackedElements = 32;
/// From this many elements on, a second launch costs less than a cluster's barriers do.
inline constexpr int kSplitCall = 1 << 22;
/// Short rows that go through shared memory take vectors this many times the usual width.
inline constexpr int kShortRowVectorScale = 2;
/// A row this short is loaded element by element, which takes fewer instructions than that does.
inline constexpr int kMaxScatteredRow = 4;
/// Shared memory has room for this many misaligned operands.
inline constexpr int kMaxSpanOperands = 4;
/// A thread that combines a split row's chunks loads this many at once.
inline constexpr int kChunksPerThread = 8;
/// Each row in a column vector has its own state, and its own result to work out.
inline constexpr int kMaxColumnWidth = 4;
inline constexpr int kMaxColumnUnroll = 16;
/// The longest row across memory that one thread takes whole.
inline constexpr int kMaxWholeColumn = 32;
/// A single pass keeps no value for the next, so a thread can take more elements than kMaxCopies.
inline constexpr int kMaxCopiesInOnePass = 64;
/// Threads in a block of the column family; twice as many if the rows then fit in registers.
inline constexpr int kColumnThreads = 256;
/// Blocks on a multiprocessor if each thread gathers kMaxCopiesInOnePass elements of whole rows.
/// The compiler would otherwise take more registers, and leave too few loads in flight.
inline constexpr int kGatherBlocks = 4;
/// Threads side by side in such a block, as a rule and at least, for coalesced loads.
inline constexpr int kColumnLanes = 16;
inline constexpr int kMinColumnLanes = 8;

}  // namespace tuning
}  // namespace kgen::codegen
