// An image is text: "cubin" or "ptx", the architecture and the CUDA version, then anything that
// names its functions.
#include <cstring>
#include <sstream>

#include "tests/support/fake_driver/machine.hpp"

namespace kgen::fake {

void Machine::ModuleLoadData(CUmodule* module, const void* image) {
  unsafe_call();
  std::istringstream header(static_cast<const char*>(image));
  std::string form;
  int built_for = 0;
  int version = 0;
  header >> form >> built_for >> version;
  const int device = architectures_.at(current().device);
  if (form != "cubin" && form != "ptx") violate("damaged code", CUDA_ERROR_INVALID_IMAGE);
  const bool tegra = built_for == 87 || built_for == 101;
  const bool compatible = tegra ? built_for == device : built_for / 10 == device / 10;
  if (built_for > device || (form == "cubin" && !compatible)) {
    violate("code for another GPU", CUDA_ERROR_NO_BINARY_FOR_GPU);
  }
  if (form == "cubin" && version / 1000 > kDriverVersion / 1000)
    throw CUresult{CUDA_ERROR_INVALID_IMAGE};
  if (form == "ptx" && version > kDriverVersion) throw CUresult{CUDA_ERROR_UNSUPPORTED_PTX_VERSION};

  auto& loaded = create<Module>("module");
  loaded.image = header.str();
  *module = reinterpret_cast<CUmodule>(&loaded);
}

void Machine::ModuleUnload(CUmodule module) {
  unsafe_call();
  get<Module>(module).destroyed = true;
}

void Machine::ModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  unsafe_call();
  auto& loaded = get<Module>(module);
  if (loaded.image.find(name) == std::string::npos)
    violate("no such function", CUDA_ERROR_NOT_FOUND);
  auto& found = create<Function>("");
  found.module = &loaded;
  found.name = name;
  *function = reinterpret_cast<CUfunction>(&found);
}

void Machine::FuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  const std::map<CUfunction_attribute, int> values{
      {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 512},
      {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 0},
      {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, get<Function>(function).shared_limit}};
  *value = values.at(attribute);
}

void Machine::FuncSetAttribute(CUfunction function, CUfunction_attribute /*attribute*/, int value) {
  get<Function>(function).shared_limit = value;
}

void Machine::launch(CUfunction handle, const CUlaunchConfig& config, void** parameters) {
  const Function& function = get<Function>(handle);
  get<Module>(function.module);
  const LaunchRecord record{function.name, current().device, config.gridDimX, config.blockDimX,
                            config.numAttrs > 0};
  if (record.blocks == 0 || record.threads == 0 || record.threads > 512 ||
      config.sharedMemBytes > static_cast<unsigned>(function.shared_limit)) {
    violate("a grid past the limits");
  }
  Stream& stream = stream_of(config.hStream);
  if (record.dependent && (architectures_.at(record.device) < 90 || stream.capture != nullptr)) {
    violate("a dependent launch that this GPU, or this driver's graphs, cannot do");
  }

  if (on_launch) on_launch(record, parameters[0]);

  // A generated kernel's arguments start with its first operand.
  CUdeviceptr first = 0;
  if (function.name.starts_with("kgen")) std::memcpy(&first, parameters[0], sizeof first);
  enqueue(stream, [this, record, first, module = function.module] {
    if (!module->alive()) note(record.function + " ran after it was unloaded");
    touch(first);
    ran_.push_back(record);
  });
}

void Machine::LaunchKernel(CUfunction function, unsigned bx, unsigned by, unsigned bz, unsigned tx,
                           unsigned ty, unsigned tz, unsigned shared, CUstream stream,
                           void** parameters, void** /*extra*/) {
  launch(function, {bx, by, bz, tx, ty, tz, shared, stream, nullptr, 0}, parameters);
}

void Machine::LaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                             void** /*extra*/) {
  launch(function, *config, parameters);
}

void Machine::GraphInstantiateWithFlags(CUgraphExec* instance, CUgraph graph,
                                        unsigned long long /*flags*/) {
  unsafe_call();
  auto& made = create<Graph>("graph");
  made.body = get<Graph>(graph).body;
  *instance = reinterpret_cast<CUgraphExec>(&made);
}

void Machine::GraphLaunch(CUgraphExec instance, CUstream stream) {
  enqueue(uncaptured(stream), [body = get<Graph>(instance).body] {
    for (const Work& work : body->work) work();
  });
}

void Machine::GraphDestroy(CUgraph graph) {
  auto& destroyed = get<Graph>(graph);
  destroyed.destroyed = true;
  destroyed.body = nullptr;
}

void Machine::GraphExecDestroy(CUgraphExec instance) {
  GraphDestroy(reinterpret_cast<CUgraph>(instance));
}

void Machine::GraphAddChildGraphNode(CUgraphNode* /*node*/, CUgraph parent,
                                     const CUgraphNode* /*before*/, std::size_t /*count*/,
                                     CUgraph child) {
  if (get<Graph>(child).body->allocates) violate("a child graph with allocation nodes");
  get<Graph>(parent).body->work.emplace_back([body = get<Graph>(child).body] {
    for (const Work& work : body->work) work();
  });
}

void Machine::GraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count,
                                    unsigned flags) {
  get<Graph>(graph).body->user_objects.push_back(get<UserObject>(object).reference);
  if (flags == CU_GRAPH_USER_OBJECT_MOVE) UserObjectRelease(object, count);
}

void Machine::UserObjectCreate(CUuserObject* object, void* data, CUhostFn destroy,
                               unsigned /*count*/, unsigned /*flags*/) {
  auto& made = create<UserObject>("user object", true);
  made.reference = {data, [destroy](void* owned) { call_out(destroy, owned); }};
  *object = reinterpret_cast<CUuserObject>(&made);
}

void Machine::UserObjectRelease(CUuserObject object, unsigned /*count*/) {
  auto& released = get<UserObject>(object);
  released.destroyed = true;
  released.reference = nullptr;
}

}  // namespace kgen::fake
