// Batches as CUDA graphs.
#include "runtime/cuda/backend.hpp"
#include "support/fail.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime::cuda {
namespace {

class CudaGraph final : public Graph {
 public:
  explicit CudaGraph(std::shared_ptr<CudaBackend> backend)
      : backend_(std::move(backend)), api_(backend_->api()), epoch_(backend_->epoch()) {}
  CudaGraph(const CudaGraph&) = delete;
  CudaGraph& operator=(const CudaGraph&) = delete;
  ~CudaGraph() override {
    release_if_alive(*backend_, epoch_, [&] {
      const RelaxedCapture relaxed(api_);
      if (instance_ != nullptr) api_.GraphExecDestroy(instance_);
      if (graph_ != nullptr) api_.GraphDestroy(graph_);
    });
  }

  void record(const Queue& queue, const std::function<void()>& calls) {
    // Relaxed mode, so that the capture restricts no other thread or library.
    const auto begin = [&] {
      return api_.StreamBeginCapture(stream_of(queue), CU_STREAM_CAPTURE_MODE_RELAXED);
    };
    const auto end = [&] { return api_.StreamEndCapture(stream_of(queue), &graph_); };
    Unloader& unloader = backend_->unloader();
    api_.check(unloader.while_paused(begin), "starting to record a batch");
    try {
      calls();
    } catch (...) {
      unloader.while_paused(end);
      throw;
    }
    api_.check(unloader.while_paused(end), "recording a batch");
    code_ = std::move(queue.recording->code);
    const RelaxedCapture relaxed(api_);
    api_.check(api_.GraphInstantiateWithFlags(&instance_, graph_, 0), "building a batch's graph");
  }

  const Backend& backend() const noexcept override { return *backend_; }

  void replay(const Queue& queue) const override {
    if (epoch_ != backend_->epoch()) {
      fail<DeviceError>("the batch was lost when its CUDA context was reset; record it again");
    }
    // CUDA's graph objects are not thread-safe.
    const std::lock_guard lock(mutex_);
    if (backend_->capturing(queue)) {
      embed(queue);
    } else {
      api_.check(api_.GraphLaunch(instance_, stream_of(queue)), "launching a batch");
      backend_->keep_for_queue(queue, code_);
    }
  }

 private:
  /// A graph cannot be launched during a capture, but it can become a node of that capture's graph.
  void embed(const Queue& queue) const {
    constexpr std::string_view kDoing = "adding a batch to the graph being captured";
    for (const auto& code : code_) backend_->keep_for_capture(queue, code);
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUgraph parent = nullptr;
    const CUgraphNode* before = nullptr;
    std::size_t count = 0;
    api_.check(
        api_.StreamGetCaptureInfo(stream_of(queue), &status, nullptr, &parent, &before, &count),
        kDoing);
    CUgraphNode node = nullptr;
    api_.check(api_.GraphAddChildGraphNode(&node, parent, before, count, graph_), kDoing);
    api_.check(api_.StreamUpdateCaptureDependencies(stream_of(queue), &node, 1,
                                                    CU_STREAM_SET_CAPTURE_DEPENDENCIES),
               kDoing);
  }

  std::shared_ptr<CudaBackend> backend_;
  const Driver& api_;
  ContextEpoch epoch_;
  std::vector<std::shared_ptr<Code>> code_;
  mutable Mutex mutex_;
  CUgraph graph_ = nullptr;
  CUgraphExec instance_ = nullptr;
};

}  // namespace

std::shared_ptr<Graph> CudaBackend::capture(const Queue& queue,
                                            const std::function<void()>& calls) {
  auto graph =
      std::make_shared<CudaGraph>(std::static_pointer_cast<CudaBackend>(shared_from_this()));
  graph->record(queue, calls);
  return graph;
}

}  // namespace kgen::runtime::cuda
