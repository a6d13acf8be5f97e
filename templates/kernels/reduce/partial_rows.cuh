// Rows that are misaligned, or end inside a vector. A reduction's vectors must start at fixed
// positions in their row, so they cannot be peeled to suit the addresses. Instead a warp moves its
// whole span between global and shared memory in aligned 16-byte chunks, and each thread finds its
// own elements there.
#pragma once

#include "templates/kernels/reduce/rows.cuh"

namespace kgen {

struct AtStart {
  template <class Map>
  __device__ int offset(const Map&) const {
    return 0;
  }
};

// Loads a vector that may be a row's last, which goes element by element.
template <class Load, class T, int Width>
struct UpToRowEnd : Load {
  template <class Map, class Vector>
  __device__ void fetch(const T* data, const Map& map, const Vector& vector) {
    const T* const first = vector.address(data, map);
    if (vector.width == Width) return Load::fetch(first, map, AtStart());
    Pack<T, Width> pack{};
#pragma unroll
    for (int i = 0; i < Width; ++i) pack.set(i, first[i < vector.width ? i : vector.width - 1]);
    Load::assign(pack);
  }
};
template <class T, int Width>
using AlignedUpToRowEnd = UpToRowEnd<Aligned<T, Width>, T, Width>;
template <class T, int Width>
struct Unaligned;
template <class T, int Width>
using UnalignedUpToRowEnd = UpToRowEnd<Unaligned<T, Width>, T, Width>;

// As `pinned`, but the compiler still knows that it points to shared memory.
template <class T>
__device__ __forceinline__ T* pinned_shared(T* pointer) {
#ifdef __CUDA_ARCH__
  return static_cast<T*>(__cvta_shared_to_generic(pinned(u32(__cvta_generic_to_shared(pointer)))));
#else
  return pointer;
#endif
}

// A span as whole chunks, and the fewer than two chunks' worth of edge elements around them. Each
// lane moves some chunks and one edge element. Positions count elements from the span's start.
template <class T, int Width, int MaxThreads>
struct WarpSpan {
  enum : u32 { kPerChunk = 16 / sizeof(T), kChunksPerLane = (Width + kPerChunk - 1) / kPerChunk };
  using Chunk = Pack<T, kPerChunk>;

  T* global;
  T* shared;  // Misaligned by as much as `global` is.
  u32 first_chunk;
  u32 chunks_end;
  u32 edge;
  u32 count;

  WarpSpan() = default;
  __device__ WarpSpan(const T* start, u32 count) : global(const_cast<T*>(start)), count(count) {
    __shared__ Chunk buffers[KGEN_SHARING_THREADS(MaxThreads) / 32][32 * kChunksPerLane + 2];
    const u32 lane = threadIdx.x % 32;
    const u32 past = u32(u64(start)) % 16 / sizeof(T);
    const u32 head = -past % kPerChunk < count ? -past % kPerChunk : count;
    const u32 in_chunks = (count - head) / kPerChunk * kPerChunk;
    shared = pinned_shared(reinterpret_cast<T*>(buffers[sharing_thread() / 32]) + past);
    first_chunk = pinned(head + lane * kPerChunk);
    chunks_end = pinned(head + in_chunks);
    edge = pinned(lane < head ? lane : lane + in_chunks);
  }

  __device__ bool has_chunk(u32 i) const { return first_chunk + 32 * kPerChunk * i < chunks_end; }
  __device__ Chunk& chunk(T* span, u32 i) const {
    return reinterpret_cast<Chunk*>(span + first_chunk)[32 * i];
  }
};

template <class Traversal, class T, class Map, int MaxThreads>
struct SpanInput {
  using Span = WarpSpan<T, Traversal::kWidth, MaxThreads>;
  static_assert(Traversal::kUnroll == 1);

  const T* data;
  Map map;
  Span span;
  typename Span::Chunk chunks[Span::kChunksPerLane];
  T edge;
  T values[Traversal::kWidth];

  template <class Vector>
  __device__ void fetch(int, const Vector& vector) {
    const auto range = vector.warp_range();
    span = Span(data + pinned(as_signed(map(range.start))), range.count);
#pragma unroll
    for (u32 i = 0; i < Span::kChunksPerLane; ++i) {
      if (span.has_chunk(i)) chunks[i] = span.chunk(span.global, i);
    }
    if (span.edge < span.count) edge = span.global[span.edge];
  }

  template <class Vector>
  __device__ T element(int, const Vector&, int i) const {
    return values[i];
  }
};

template <class Traversal, class T, class Map, int MaxThreads, class Vector>
__device__ void unpack(SpanInput<Traversal, T, Map, MaxThreads>& input, int, const Vector& vector) {
  const auto& span = input.span;
  sync_warp();  // Other operands use the same buffer.
#pragma unroll
  for (u32 i = 0; i < span.kChunksPerLane; ++i) {
    if (span.has_chunk(i)) span.chunk(span.shared, i) = input.chunks[i];
  }
  if (span.edge < span.count) span.shared[span.edge] = input.edge;
  sync_warp();

  const T* const own = pinned_shared(span.shared + vector.warp_range().own);
  const T last = own[vector.width - 1];
  const u32 mask = pinned((1U << vector.width) - 1);
#pragma unroll
  for (int i = 0; i < Traversal::kWidth; ++i)
    input.values[i] = (mask >> i & 1) != 0 ? own[i] : last;
}

template <class Traversal, class T, class Map, int MaxThreads>
struct SpanOutput : OutputArray<Traversal, T, Scattered, Map> {};

template <class Traversal, class T, class Map, int MaxThreads, class Vector, int... I>
__device__ void store_valid(SpanOutput<Traversal, T, Map, MaxThreads>& output, const Vector& vector,
                            Sequence<I...>) {
  const auto range = vector.warp_range();
  const WarpSpan<T, Traversal::kWidth, MaxThreads> span(
      output.data + pinned(as_signed(output.map(range.start))), range.count);
  T* const own = pinned_shared(span.shared + range.own);
  const u32 mask = pinned((1U << vector.valid) - 1);
  const u32 unassigned = ((u32(!output.slots[I].assigned) << I) | ...);
  sync_warp();
  // A warp with a long row owns all of its buffer, so what it writes past the end does no harm.
  (((Traversal::kLanes == 32 || (mask >> I & 1) != 0) ? void(own[I] = output.slots[I].value)
                                                      : void()),
   ...);
  const bool has_gaps = any_in_warp((mask & unassigned) != 0);
  sync_warp();

  if (has_gaps) {
#pragma unroll 1
    for (int i = 0; i < vector.valid; ++i) {
      if ((unassigned >> i & 1) == 0) span.global[range.own + i] = own[i];
    }
  } else if (range.is_stored) {
#pragma unroll
    for (u32 i = 0; i < span.kChunksPerLane; ++i) {
      if (span.has_chunk(i)) span.chunk(span.global, i) = span.chunk(span.shared, i);
    }
    if (span.edge < span.count) span.global[span.edge] = span.shared[span.edge];
  }
}

}  // namespace kgen
