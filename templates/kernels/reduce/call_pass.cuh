// How a pass reaches an expression that is called; see templates/access/call.cuh. Each pass has a
// function of its own, with only the statements that it needs.
#pragma once

#include "templates/access/call.cuh"
#include "templates/kernels/reduce/passes.cuh"

namespace kgen {

template <class Element, int PassNumber>
struct IsEarlyPass<Pass<Element, PassNumber>> {
  enum : bool { kValue = !Pass<Element, PassNumber>::kIsLast };
};

template <class Element, int PassNumber, bool Stores>
struct Carrier<Pass<Element, PassNumber>, Stores> {
  using Original = Pass<Element, PassNumber>;
  States<Element> totals;
  States<Element> leaves;
  u64 position;
  u64 length;

  __device__ Carrier(const Original& pass)
      : totals(pass.totals), leaves(pass.leaves), position(pass.position), length(pass.length) {}
  __device__ Original argument() { return {totals, leaves, position, length}; }
  __device__ States<Element> result() const { return leaves; }
  static __device__ void deliver(const Original& pass, const States<Element>& result) {
    pass.leaves = result;
  }
};

}  // namespace kgen
