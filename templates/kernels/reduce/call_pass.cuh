// How a pass reaches an expression that is called; see templates/access/call.cuh. Each pass has a
// function of its own, with only the statements that it needs.
#pragma once

#include "templates/access/call.cuh"
#include "templates/kernels/reduce/passes.cuh"

namespace kgen {

template <class Element, int PassNumber, bool MayBeEmpty>
struct IsEarlyPass<Pass<Element, PassNumber, MayBeEmpty>> {
  enum : bool { kValue = !Pass<Element, PassNumber, MayBeEmpty>::kIsLast };
};

template <class Element, int PassNumber, bool MayBeEmpty, bool Stores>
struct Carrier<Pass<Element, PassNumber, MayBeEmpty>, Stores> {
  using Original = Pass<Element, PassNumber, MayBeEmpty>;
  Results<Element> results;
  States<Element> leaves;
  u64 position;
  u64 length;

  __device__ Carrier(const Original& pass)
      : results(pass.results), leaves(pass.leaves), position(pass.position), length(pass.length) {}
  __device__ Original argument() { return {results, leaves, position, length}; }
  __device__ States<Element> result() const { return leaves; }
  static __device__ void deliver(const Original& pass, const States<Element>& result) {
    pass.leaves = result;
  }
};

}  // namespace kgen
