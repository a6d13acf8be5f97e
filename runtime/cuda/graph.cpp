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
      if (replayed_ != nullptr) {
        api_.EventSynchronize(replayed_);
        api_.EventDestroy(replayed_);
      }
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
    scratch_ = std::move(queue.recording->scratch);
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
      if (!scratch_.empty()) record_replay(queue);
    }
  }

 private:
  /// The launches of one graph run in order, so the last is the only one to wait for.
  void record_replay(const Queue& queue) const {
    if (replayed_ == nullptr)
      api_.check(api_.EventCreate(&replayed_, CU_EVENT_DISABLE_TIMING), "making an event");
    api_.check(api_.EventRecord(replayed_, stream_of(queue)), "recording an event");
  }

  /// A graph cannot be launched during a capture, but it can become a node of that capture's graph.
  void embed(const Queue& queue) const {
    constexpr std::string_view kDoing = "adding a batch to the graph being captured";
    for (const auto& code : code_) backend_->keep_for_capture(queue, code);
    for (const auto& memory : scratch_) backend_->give_to_graph(queue, memory);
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
  std::vector<std::shared_ptr<void>> scratch_;
  mutable CUevent replayed_ = nullptr;  // Follows the last use of `scratch_`.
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

void CudaBackend::give_to_graph(const Queue& queue, std::shared_ptr<void> object) {
  if (queue.recording != nullptr) {
    const std::lock_guard lock(queue.recording->mutex);
    queue.recording->scratch.push_back(std::move(object));
    return;
  }

  constexpr std::string_view kDoing = "tying a kernel or its memory to the graph being captured";
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph graph = nullptr;
  api_.check(
      api_.StreamGetCaptureInfo(stream_of(queue), &status, nullptr, &graph, nullptr, nullptr),
      kDoing);
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return;  // The launch will report it.

  // The driver destroys a user object once the graph and its instances are destroyed and idle.
  using Owner = std::shared_ptr<void>;
  auto owner = std::make_unique<Owner>(std::move(object));
  CUuserObject handle = nullptr;
  api_.check(api_.UserObjectCreate(
                 &handle, owner.get(), [](void* data) { delete static_cast<Owner*>(data); }, 1,
                 CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
             kDoing);
  static_cast<void>(owner.release());
  const CUresult result = api_.GraphRetainUserObject(graph, handle, 1, CU_GRAPH_USER_OBJECT_MOVE);
  if (result != CUDA_SUCCESS) api_.UserObjectRelease(handle, 1);
  api_.check(result, kDoing);
}

}  // namespace kgen::runtime::cuda
