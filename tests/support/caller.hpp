// What a host program does with CUDA on its own, beside kgen. It works on the real driver and the
// fake.
#pragma once

#include "kgen/context.hpp"
#include "runtime/cuda/driver.hpp"

namespace kgen::test {

inline const runtime::cuda::Driver& cu() {
  return runtime::cuda::driver();
}

inline void must(CUresult result) {
  cu().check(result, "the caller's own driver call");
}

inline CUcontext current_context() {
  CUcontext current = nullptr;
  must(cu().CtxGetCurrent(&current));
  return current;
}

/// Makes a CUDA context current for a scope.
class Current {
 public:
  explicit Current(void* context) { must(cu().CtxPushCurrent(static_cast<CUcontext>(context))); }
  explicit Current(const Context& context) : Current(context.native_context()) {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    CUcontext popped = nullptr;
    cu().CtxPopCurrent(&popped);
  }
};

/// A stream of the current context.
class CallerStream {
 public:
  CallerStream() { must(cu().StreamCreate(&stream_, CU_STREAM_NON_BLOCKING)); }
  CallerStream(const CallerStream&) = delete;
  CallerStream& operator=(const CallerStream&) = delete;
  ~CallerStream() { cu().StreamDestroy(stream_); }

  CUstream get() const { return stream_; }

 private:
  CUstream stream_ = nullptr;
};

/// Captures a stream of the current context, in the strictest mode, until `end`.
class CallerGraph {
 public:
  explicit CallerGraph(void* stream) : stream_(static_cast<CUstream>(stream)) {
    must(cu().StreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_GLOBAL));
  }
  CallerGraph(const CallerGraph&) = delete;
  CallerGraph& operator=(const CallerGraph&) = delete;
  ~CallerGraph() {
    if (!ended_) cu().StreamEndCapture(stream_, &graph_);
    if (instance_ != nullptr) cu().GraphExecDestroy(instance_);
    if (graph_ != nullptr) cu().GraphDestroy(graph_);
  }

  /// Throws if something spoiled the capture.
  void end() {
    ended_ = true;
    must(cu().StreamEndCapture(stream_, &graph_));
    const runtime::cuda::RelaxedCapture relaxed(cu());  // Another thread may be capturing.
    must(cu().GraphInstantiateWithFlags(&instance_, graph_, 0));
  }

  void replay() const { must(cu().GraphLaunch(instance_, stream_)); }

 private:
  CUstream stream_;
  bool ended_ = false;
  CUgraph graph_ = nullptr;
  CUgraphExec instance_ = nullptr;
};

}  // namespace kgen::test
