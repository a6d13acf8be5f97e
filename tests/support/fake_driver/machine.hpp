// A strict stand-in for the CUDA driver. Kernels do nothing, but memory and copies are real. Queued
// work runs only when something waits for it, so a missing wait shows. Whatever CUDA forbids or
// leaves undefined is noted as a violation.
#pragma once

#include <cuda.h>
#include <unistd.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace kgen::fake {

inline constexpr int kDriverVersion = 12020;
inline constexpr std::size_t kMemoryBytes = 64 << 20;

struct DeviceContext {
  int device = 0;
  unsigned long long id = 0;  ///< Zero while it is destroyed.
  int retains = 0;
};

/// Objects are never freed, so that the use of a dead one can be told.
struct Object {
  virtual ~Object() = default;

  std::string kind;
  DeviceContext* context = nullptr;  ///< Null if it outlives a reset.
  unsigned long long life = 0;
  bool destroyed = false;

  bool alive() const { return !destroyed && (context == nullptr || context->id == life); }
};

struct Module : Object {
  std::string image;
};

struct Function : Object {
  Module* module = nullptr;
  std::string name;
  int shared_limit = 48 << 10;
};

using Work = std::function<void()>;

struct GraphBody {
  std::vector<Work> work;
  std::vector<std::shared_ptr<void>> user_objects;
  bool allocates = false;
};

struct Graph : Object {
  std::shared_ptr<GraphBody> body = std::make_shared<GraphBody>();
};

struct Stream : Object {
  unsigned long long id = 0;
  std::deque<Work> work;
  std::uint64_t done = 0;
  std::size_t events = 0;  ///< How many have been recorded on it.
  Graph* capture = nullptr;
  CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

  std::uint64_t end() const { return done + work.size(); }
};

struct Event : Object {
  Stream* stream = nullptr;
  std::uint64_t position = 0;
  bool captured = false;
};

struct Pool : Object {
  int device = 0;
  std::size_t used = 0;
  std::size_t reserved = 0;
};

struct UserObject : Object {
  std::shared_ptr<void> reference;
};

struct Block : Object {
  std::vector<std::byte> storage;
  std::size_t size = 0;
  Pool* pool = nullptr;  ///< Null for host memory, and for what cuMemAlloc gave.
  bool on_device = false;
  bool of_graph = false;  ///< It is alive only between its two nodes.
};

struct LaunchRecord {
  std::string function;
  int device;
  unsigned blocks;
  unsigned threads;
  bool dependent;
};

/// Methods in CamelCase are the driver's, less their "cu". They throw a CUresult to fail.
class Machine {
 public:
  /// Makes kgen use the one machine of this process.
  static Machine& install();
  static bool inside_driver();

  // What tests set and see. Each is thread-safe.

  /// Forgets counts, injected errors and violations, and gives the two GPUs these architectures.
  void restart(int first = 90, int second = 90);
  /// Until the next restart.
  void set_attribute(CUdevice_attribute attribute, int value);
  void fail_next(std::string_view call, CUresult error, int times = 1);
  /// From now on every call gives CUDA_ERROR_DEINITIALIZED.
  void shut_down();
  /// Ends a context as a reset does. Its next life has the same address.
  void reset(void* context);
  void* create_context(int device, void* at = nullptr);
  void finish_all_work();

  std::size_t calls(std::string_view name = "") const;
  /// Live objects of a kind, such as "module". With no kind, all of them and all retains.
  std::size_t live(std::string_view kind = "") const;
  std::size_t events_on(void* stream);
  std::vector<std::string> violations() const;
  /// The kernels that have run, in order.
  std::vector<LaunchRecord> ran() const;

  /// If set, sees each kernel as it is queued, with its first parameter. Not thread-safe.
  std::function<void(const LaunchRecord&, const void* parameter)> on_launch;

  template <class Body>
  CUresult call(std::string_view name, Body body);

  // NOLINTBEGIN(readability-identifier-naming)

  // contexts.cpp
  void Init(unsigned flags);
  void DriverGetVersion(int* version);
  void GetErrorName(CUresult error, const char** text);
  void GetErrorString(CUresult error, const char** text);
  void DeviceGet(CUdevice* device, int ordinal);
  void DeviceGetCount(int* count);
  void DeviceGetName(char* name, int size, CUdevice device);
  void DeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device);
  void DeviceTotalMem(std::size_t* bytes, CUdevice device);
  void DevicePrimaryCtxRetain(CUcontext* context, CUdevice device);
  void DevicePrimaryCtxRelease(CUdevice device);
  void CtxGetCurrent(CUcontext* context);
  void CtxGetDevice(CUdevice* device);
  void CtxGetId(CUcontext context, unsigned long long* id);
  void CtxPushCurrent(CUcontext context);
  void CtxPopCurrent(CUcontext* context);
  void CtxSynchronize();
  void ThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode);

  // streams.cpp
  void StreamCreate(CUstream* stream, unsigned flags);
  void StreamDestroy(CUstream stream);
  void StreamGetId(CUstream stream, unsigned long long* id);
  void StreamSynchronize(CUstream stream);
  void StreamWaitEvent(CUstream stream, CUevent event, unsigned flags);
  void StreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status);
  void StreamBeginCapture(CUstream stream, CUstreamCaptureMode mode);
  void StreamEndCapture(CUstream stream, CUgraph* graph);
  void StreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                            CUgraph* graph, const CUgraphNode** nodes, std::size_t* count);
  void StreamUpdateCaptureDependencies(CUstream stream, CUgraphNode* nodes, std::size_t count,
                                       unsigned flags);
  void EventCreate(CUevent* event, unsigned flags);
  void EventDestroy(CUevent event);
  void EventRecord(CUevent event, CUstream stream);
  void EventQuery(CUevent event);
  void EventSynchronize(CUevent event);
  void EventElapsedTime(float* milliseconds, CUevent start, CUevent end);
  void LaunchHostFunc(CUstream stream, CUhostFn function, void* data);

  // code.cpp
  void ModuleLoadData(CUmodule* module, const void* image);
  void ModuleUnload(CUmodule module);
  void ModuleGetFunction(CUfunction* function, CUmodule module, const char* name);
  void FuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function);
  void FuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value);
  void LaunchKernel(CUfunction function, unsigned bx, unsigned by, unsigned bz, unsigned tx,
                    unsigned ty, unsigned tz, unsigned shared, CUstream stream, void** parameters,
                    void** extra);
  void LaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                      void** extra);
  void GraphInstantiateWithFlags(CUgraphExec* instance, CUgraph graph, unsigned long long flags);
  void GraphLaunch(CUgraphExec instance, CUstream stream);
  void GraphDestroy(CUgraph graph);
  void GraphExecDestroy(CUgraphExec instance);
  void GraphAddChildGraphNode(CUgraphNode* node, CUgraph parent, const CUgraphNode* before,
                              std::size_t count, CUgraph child);
  void GraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count, unsigned flags);
  void UserObjectCreate(CUuserObject* object, void* data, CUhostFn destroy, unsigned count,
                        unsigned flags);
  void UserObjectRelease(CUuserObject object, unsigned count);

  // memory.cpp
  void MemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties);
  void MemPoolDestroy(CUmemoryPool pool);
  void MemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value);
  void MemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value);
  void MemPoolTrimTo(CUmemoryPool pool, std::size_t keep);
  void MemAllocFromPoolAsync(CUdeviceptr* address, std::size_t bytes, CUmemoryPool pool,
                             CUstream stream);
  void MemAlloc(CUdeviceptr* address, std::size_t bytes);
  void MemFree(CUdeviceptr address);
  void MemFreeAsync(CUdeviceptr address, CUstream stream);
  void MemHostAlloc(void** memory, std::size_t bytes, unsigned flags);
  void MemFreeHost(void* memory);
  void MemHostRegister(void* memory, std::size_t bytes, unsigned flags);
  void MemHostUnregister(void* memory);
  void MemGetInfo(std::size_t* free, std::size_t* total);
  void MemGetAddressRange(CUdeviceptr* base, std::size_t* size, CUdeviceptr address);
  void PointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                            CUdeviceptr address);
  void MemcpyAsync(CUdeviceptr target, CUdeviceptr source, std::size_t bytes, CUstream stream);
  void MemcpyPeerAsync(CUdeviceptr target, CUcontext target_context, CUdeviceptr source,
                       CUcontext source_context, std::size_t bytes, CUstream stream);
  void MemsetD8Async(CUdeviceptr target, unsigned char value, std::size_t count, CUstream stream);
  void MemsetD16Async(CUdeviceptr target, unsigned short value, std::size_t count, CUstream stream);
  void MemsetD32Async(CUdeviceptr target, unsigned value, std::size_t count, CUstream stream);

  // NOLINTEND(readability-identifier-naming)

 private:
  struct Injection {
    CUresult error;
    int times;
  };

  void before_call(std::string_view name);
  void note(std::string_view violation);
  [[noreturn]] void violate(std::string_view violation, CUresult error = CUDA_ERROR_INVALID_VALUE);

  DeviceContext& current();
  /// A call that another stream's capture forbids, unless this thread's mode is relaxed.
  void unsafe_call();
  /// Runs a function of the caller's, which may not call the driver.
  static void call_out(CUhostFn function, void* data);

  template <class T>
  T& create(std::string_view kind, bool outlives_reset = false) {
    DeviceContext* const context = outlives_reset ? nullptr : &current();
    auto& object = static_cast<T&>(*objects_.emplace_back(std::make_unique<T>()));
    object.kind = kind;
    object.context = context;
    object.life = context != nullptr ? context->id : 0;
    return object;
  }

  /// The object behind a handle, which must be alive and, unless `anywhere`, of the current
  /// context.
  template <class T>
  T& get(const void* handle, bool anywhere = false) {
    auto* const object = static_cast<T*>(const_cast<void*>(handle));
    if (object == nullptr) violate("a null handle");
    if (!object->alive()) violate("a dead " + object->kind);
    if (!anywhere && object->context != nullptr && object->context != &current()) {
      violate("a " + object->kind + " of another context");
    }
    return *object;
  }

  Stream& stream_of(CUstream handle);
  /// The same, for a call that cannot be captured.
  Stream& uncaptured(CUstream handle);
  void enqueue(Stream& stream, Work work);
  void run_until(Stream& stream, std::uint64_t position);
  Event& waitable(CUevent handle);
  void launch(CUfunction handle, const CUlaunchConfig& config, void** parameters);
  /// The live or freed block that holds an address, or null.
  std::pair<CUdeviceptr, Block*> block_of(CUdeviceptr address);
  Block& add_block(std::string_view kind, std::size_t bytes, void** memory, Pool* pool);
  void touch(CUdeviceptr address);
  std::size_t reserved_on(int device) const;
  void copy(CUdeviceptr target, CUdeviceptr source, std::size_t bytes, Stream& stream);
  template <class T>
  void set(CUdeviceptr target, T value, std::size_t count, CUstream stream);

  mutable std::mutex mutex_;
  pid_t started_by_ = 0;
  bool shut_down_ = false;
  std::string_view call_;
  unsigned long long next_id_ = 1;
  std::vector<int> architectures_{90, 90};
  std::map<CUdevice_attribute, int> attributes_;
  std::deque<DeviceContext> contexts_{{0}, {1}};  // The primary ones first.
  std::vector<std::unique_ptr<Object>> objects_;
  std::vector<Stream*> streams_;  // Those that are alive or still have work.
  std::map<unsigned long long, Stream*> default_streams_;  // By life.
  std::vector<Pool*> pools_;
  std::map<CUdeviceptr, Block*> blocks_;
  std::map<std::string, std::size_t, std::less<>> calls_;
  std::map<std::string, Injection, std::less<>> injections_;
  std::vector<std::string> violations_;
  std::vector<LaunchRecord> ran_;
};

}  // namespace kgen::fake
