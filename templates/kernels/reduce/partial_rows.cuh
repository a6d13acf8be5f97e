// Rows that are misaligned, or end inside a vector. A reduction's vectors must start at fixed
// positions in their row, so they cannot be peeled to suit the addresses. Instead a warp moves its
// whole span between global and shared memory in aligned 16-byte chunks, and each thread finds its
// own elements there.
#pragma once

#include "templates/kernels/reduce/rows.cuh"

namespace kgen {

// Loads a vector that may be a row's last, which goes element by element.
template <class Load, class T, int Width>
struct UpToRowEnd : Load {
  template <class Map, class Vector>
  __device__ void fetch(const T* data, const Map& map, const Vector& vector) {
    if (vector.width == Width) return Load::fetch(data, map, vector);
    Pack<T, Width> pack{};
#pragma unroll
    for (int i = 0; i < Width; ++i) pack.set(i, data[vector.offset(map, i)]);
    Load::assign(pack);
  }
};
template <class T, int Width>
using AlignedUpToRowEnd = UpToRowEnd<Aligned<T, Width>, T, Width>;
template <class T, int Width>
struct Unaligned;
template <class T, int Width>
using UnalignedUpToRowEnd = UpToRowEnd<Unaligned<T, Width>, T, Width>;

// A span as whole chunks, and the fewer than two chunks' worth of edge elements around them.
template <class T, int Width, int MaxThreads>
struct SpanChunks {
  enum : u32 { kPerChunk = 16 / sizeof(T), kChunksPerLane = (Width + kPerChunk - 1) / kPerChunk };
  using Chunk = Pack<T, kPerChunk>;

  T* shared;  // The span's first element there, which is misaligned as in global memory.
  u32 head;   // Elements before the first chunk.
  u32 chunks;
  u32 count;

  __device__ SpanChunks(const T* start, u32 count) : count(count) {
    __shared__ Chunk buffers[KGEN_SHARING_THREADS(MaxThreads) / 32][32 * kChunksPerLane + 1];
    const u32 past = u32(u64(start) % 16) / sizeof(T);
    shared = reinterpret_cast<T*>(buffers[sharing_thread() / 32]) + past;
    head = -past % kPerChunk < count ? -past % kPerChunk : count;
    chunks = (count - head) / kPerChunk;
  }

  __device__ bool has_chunk(u32 i) const { return 32 * i + threadIdx.x % 32 < chunks; }
  __device__ Chunk& chunk(const T* span, u32 i) const {
    return reinterpret_cast<Chunk*>(const_cast<T*>(span) + head)[32 * i + threadIdx.x % 32];
  }
  // This lane's edge element, which exists if it is below `count`.
  __device__ u32 edge() const {
    const u32 lane = threadIdx.x % 32;
    return lane < head ? lane : lane + chunks * kPerChunk;
  }
};

template <class Traversal, class T, class Map, int MaxThreads>
struct SpanInput {
  using Chunks = SpanChunks<T, Traversal::kWidth, MaxThreads>;
  static_assert(Traversal::kUnroll == 1);

  const T* data;
  Map map;
  typename Chunks::Chunk fetched[Chunks::kChunksPerLane];
  T edge;
  T values[Traversal::kWidth];

  template <class Vector>
  __device__ void fetch(int, const Vector& vector) {
    const T* const start = data + as_signed(map(vector.warp_span().start));
    const Chunks span(start, vector.warp_span().count);
#pragma unroll
    for (u32 i = 0; i < Chunks::kChunksPerLane; ++i) {
      if (span.has_chunk(i)) fetched[i] = span.chunk(start, i);
    }
    if (span.edge() < span.count) edge = start[span.edge()];
  }

  template <class Vector>
  __device__ T element(int, const Vector&, int i) const {
    return values[i];
  }
};

template <class Traversal, class T, class Map, int MaxThreads, class Vector>
__device__ void unpack(SpanInput<Traversal, T, Map, MaxThreads>& input, int, const Vector& vector) {
  using Chunks = SpanChunks<T, Traversal::kWidth, MaxThreads>;
  const auto warp = vector.warp_span();
  const Chunks span(input.data + as_signed(input.map(warp.start)), warp.count);
#pragma unroll
  for (u32 i = 0; i < Chunks::kChunksPerLane; ++i) {
    if (span.has_chunk(i)) span.chunk(span.shared, i) = input.fetched[i];
  }
  if (span.edge() < span.count) span.shared[span.edge()] = input.edge;
  sync_warp();
#pragma unroll
  for (int i = 0; i < Traversal::kWidth; ++i) {
    input.values[i] = span.shared[warp.own + (i < vector.width ? i : 0)];
  }
  sync_warp();
}

template <class Traversal, class T, class Map, int MaxThreads>
struct SpanOutput : OutputArray<Traversal, T, Scattered, Map> {};

template <class Traversal, class T, class Map, int MaxThreads, class Vector, int... I>
__device__ void store(const SpanOutput<Traversal, T, Map, MaxThreads>& output, const Vector& vector,
                      Sequence<I...>) {
  using Chunks = SpanChunks<T, Traversal::kWidth, MaxThreads>;
  const auto warp = vector.warp_span();
  T* const start = output.data + as_signed(output.map(warp.start));
  const Chunks span(start, warp.count);
  const u32 assigned = ((u32(output.slots[I].assigned) << I) | ...);
  ((I < vector.valid ? void(span.shared[warp.own + I] = output.slots[I].value) : void()), ...);
  const bool has_gaps = any_in_warp(assigned != (1U << vector.valid) - 1);
  sync_warp();

  if (has_gaps) {
#pragma unroll 1
    for (int i = 0; i < vector.valid; ++i) {
      if ((assigned >> i & 1) != 0) start[warp.own + i] = span.shared[warp.own + i];
    }
  } else if (warp.is_stored) {
#pragma unroll
    for (u32 i = 0; i < Chunks::kChunksPerLane; ++i) {
      if (span.has_chunk(i)) span.chunk(start, i) = span.chunk(span.shared, i);
    }
    if (span.edge() < span.count) start[span.edge()] = span.shared[span.edge()];
  }
  sync_warp();
}

}  // namespace kgen
