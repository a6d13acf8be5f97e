// The numbers behind the planner's rules. Each was chosen on an H100 and an H200 with `kgen bench`.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kgen::codegen::tuning {

/// Below this many elements a launch costs more than any layout can, so the planner avoids choices
/// that would need a kernel of their own.
inline constexpr std::int64_t kLargeCall = 1 << 18;

/// Threads in a block of the flat and strided shapes.
inline constexpr int kSweepThreads = 256;

/// Bytes of loads that a thread should have in flight to cover the latency of memory.
inline constexpr int kBytesInFlight = 16;

/// The most runs that a thread of those shapes has in flight.
inline constexpr int kMostDepth = 4;

/// The most copies of an expression in one kernel, which bounds its compile time and registers.
inline constexpr int kMostUnrolled = 32;

/// An offset is a sum with a term an axis, written out for each operand and often for each lane.
/// These bound the terms in a run, and in one position of a tile, and so the time to compile.
inline constexpr std::size_t kMostTermsInRun = 2048;
inline constexpr std::size_t kMostTermsInTile = 128;

/// Rows with at least this many runs are worth aligning one by one.
inline constexpr std::int64_t kRaggedRuns = 32;

/// Inputs whose rows are shorter than this are read a few rows at a time...
inline constexpr std::int64_t kShortRowBytes = 256;
/// ...after writing about this much.
inline constexpr std::int64_t kWriteStretchBytes = 256;

/// A fastest axis up to this long is too short to move on its own.
inline constexpr std::int64_t kTinyAxisBytes = 16;

/// A group of axes takes in more until it is this long, so that few tiles are partly empty.
inline constexpr std::int64_t kLongGroup = 1024;

/// Once the other groups' lines are this long, the outputs' comes first if it ends inside a sector.
inline constexpr std::int64_t kFairLineBytes = 96;

/// The most bytes that one tile moves, and the most that it keeps in shared memory.
inline constexpr int kTileTrafficBytes = 80 << 10;
inline constexpr int kTileSharedBytes = 36 << 10;

/// A tile takes more than this share of either, in percent, only to lengthen a short line.
inline constexpr int kUsualTilePercent = 56;
inline constexpr int kLongLineBytes = 256;

/// Threads in a block of the tiled shape, unless that leaves each with less than two runs.
inline constexpr int kTileThreads = 512;

/// Up to this size, half as many are better for a tile whose runs cross the ends of short extents.
inline constexpr int kSmallTileBytes = 26 << 10;

/// Lines up to this long lie in one tile, so no other tile shares their sectors.
inline constexpr int kOneTileBytes = 480;

/// With this many times as many tiles along X as along Y, misaligned inputs are read along Y first.
inline constexpr std::uint64_t kLopsided = 4;

/// Tiles along a third direction of reading that are run one after another.
inline constexpr int kTileStack = 8;

/// Extents up to these lie whole in a tile, and so in the key, if that lets runs cross their ends.
inline constexpr std::int64_t kWholeExtent = 8;
inline constexpr std::int64_t kWholeExtentIfLarge = 128;

}  // namespace kgen::codegen::tuning
