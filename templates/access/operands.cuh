// How a thread reads and writes its operands.
//
// A thread works on runs: `Walk::kLanes` consecutive positions of the iteration. It first calls
// `fetch` on each operand for up to `Walk::kDepth` runs, so that all those loads are in flight
// together, and then takes their values with `lane`. A position that is in no whole run is a
// "single": it is read straight from memory, at the depth `kNotFetched`.
#pragma once

#include "templates/access/offsets.cuh"
#include "templates/access/pack.cuh"

namespace kgen {

enum { kNotFetched = -1 };

// A scalar among the kernel's arguments, which are all whole words.
template <class T>
struct Argument {
  u64 words[(sizeof(T) + 7) / 8];

  __device__ T get() const {
    T value;
    memcpy(&value, words, sizeof(T));
    return value;
  }
};

// A value that is the same everywhere.
template <class T>
struct Uniform {
  T value;

  template <class Run>
  __device__ void fetch(int, const Run&) {}
  template <class Run>
  __device__ T lane(int, const Run&, int) const {
    return value;
  }
};

// An array that is read. `Load` holds one run of it, and knows the best way to get that.
template <class Walk, class T, template <class, int> class Load, class Map, bool Reversed = false>
struct InputArray {
  const T* data;
  Map map;
  Load<T, Walk::kLanes> held[Walk::kDepth];

  template <class Run>
  __device__ void fetch(int depth, const Run& run) {
    held[depth].fetch(data - (Reversed ? Walk::kLanes - 1 : 0), map, run);
  }
  template <class Run>
  __device__ T lane(int depth, const Run& run, int lane) const {
    if (depth == kNotFetched) return data[run.offset(map)];
    return held[depth].get(Reversed ? Walk::kLanes - 1 - lane : lane);
  }
};

// The lanes are neighbours in memory and start on a multiple of their total size.
template <class T, int Lanes>
struct Aligned : Pack<T, Lanes> {
  enum : bool { kPacked = true };

  template <class Map, class Run>
  __device__ void fetch(const T* data, const Map& map, const Run& run) {
    *this = *reinterpret_cast<const Aligned*>(data + run.offset(map));
  }
};

// The lanes may be anywhere.
template <class T, int Lanes>
struct Scattered {
  enum : bool { kPacked = false };
  T values[Lanes];

  template <class Map, class Run>
  __device__ void fetch(const T* data, const Map& map, const Run& run) {
#pragma unroll
    for (int lane = 0; lane < Lanes; ++lane) values[lane] = data[run.offset(map, lane)];
  }
  __device__ T get(int lane) const {
    return values[lane];
  }
};

// All lanes are one element.
template <class T, int Lanes>
struct Repeated {
  T value;

  template <class Map, class Run>
  __device__ void fetch(const T* data, const Map& map, const Run& run) {
    value = data[run.offset(map)];
  }
  __device__ T get(int) const { return value; }
};

// An array that is written. `Store` is Aligned or Scattered.
template <class Walk, class T, template <class, int> class Store, class Map>
struct OutputArray {
  T* data;
  Map map;
  Slot<T> slots[Walk::kLanes];

  template <class Run>
  __device__ void fetch(int, const Run&) {}
  template <class Run>
  __device__ Slot<T>& lane(int, const Run&, int lane) {
    slots[lane].assigned = false;
    return slots[lane];
  }
};

// Writes what the expression assigned to the given lanes. Inputs have nothing to write.
template <class Operand, class Run, class Lanes>
__device__ void store(const Operand&, const Run&, Lanes) {}

template <class Walk, class T, template <class, int> class Store, class Map, class Run, int... Lane>
__device__ void store(const OutputArray<Walk, T, Store, Map>& output, const Run& run,
                      Numbers<Lane...>) {
  const Slot<T>* const slots = output.slots;
  if constexpr (Store<T, Walk::kLanes>::kPacked && sizeof...(Lane) > 1) {
    T* const first = output.data + run.offset(output.map);
    // Unless the expression has a branch, this is known when it is compiled.
    if ((slots[Lane].assigned & ...)) {
      Pack<T, Walk::kLanes> pack{};
      (pack.set(Lane, slots[Lane].value), ...);
      *reinterpret_cast<Pack<T, Walk::kLanes>*>(first) = pack;
    } else {
      ((slots[Lane].assigned ? void(first[Lane] = slots[Lane].value) : void()), ...);
    }
  } else {
    ((slots[Lane].assigned ? void(output.data[run.offset(output.map, Lane)] = slots[Lane].value)
                           : void()),
     ...);
  }
}

// Computes and stores a run that has been fetched.
template <class Element, class Run, int... Lane, class... Operands>
__device__ __forceinline__ void finish_run(int depth, const Run& run, Numbers<Lane...> lanes,
                                           Operands&... operands) {
#pragma unroll
  for (int lane = 0; lane < int(sizeof...(Lane)); ++lane)
    Element::apply(operands.lane(depth, run, lane)...);
  (store(operands, run, lanes), ...);
}

// Reads, computes and stores the first position of a run.
template <class Element, class Run, class... Operands>
__device__ __forceinline__ void do_single(const Run& run, Operands&... operands) {
  Element::apply(operands.lane(kNotFetched, run, 0)...);
  (store(operands, run, Numbers<0>()), ...);
}

}  // namespace kgen
