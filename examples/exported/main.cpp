// Runs what `kgen export` wrote, with the CUDA driver API alone:
//
//     kgen export 'y = 2 * x' --out 'y=f32[1024]' --in 'x=f32[1024]' --arch sm_90 -o scale
//     example_exported scale x=x.bin y=y.bin
//
// Each file is copied to the GPU, and an output's is written back. NAME=FILE@BYTE says where in its
// file an array's first element lies, and arrays that name one file share its memory.
#include <cuda.h>
#include <dlfcn.h>

#include <cstring>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <vector>

// The driver is opened at run time, so that this builds on a machine that has none. cuda.h turns
// some names into versioned ones, which is why a name is expanded before it is quoted.
#define QUOTED(name) #name
#define DRIVER(name, ...) call_driver<decltype(name)>(QUOTED(name), __VA_ARGS__)

namespace {

using Json = nlohmann::json;
using Addresses = std::map<std::string, CUdeviceptr>;

void require(bool holds, const std::string& problem) {
  if (!holds) throw std::runtime_error(problem);
}

template <class Function, class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  require(driver != nullptr, "there is no CUDA driver");
  const CUresult result = reinterpret_cast<Function*>(dlsym(driver, name))(arguments...);
  require(result == CUDA_SUCCESS, std::string(name) + " gave error " + std::to_string(result));
}

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  require(file.good(), "cannot read " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

void launch(const std::string& folder, const Json& kernel, const Addresses& addresses) {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  DRIVER(cuModuleLoadData, &module,
         read_file(folder + "/" + kernel["cubin"].get<std::string>()).data());
  DRIVER(cuModuleGetFunction, &function, module, kernel["symbol"].get<std::string>().c_str());

  const std::string hex = kernel["arguments"];
  std::vector<unsigned char> arguments;
  for (std::size_t i = 0; i < hex.size(); i += 2) {
    arguments.push_back(static_cast<unsigned char>(std::stoi(hex.substr(i, 2), nullptr, 16)));
  }
  // To change a scalar, copy its new value in the same way, to where "scalars" says.
  for (const Json& pointer : kernel["pointers"]) {
    const CUdeviceptr address = addresses.at(pointer["operand"]) + pointer["add"].get<long long>();
    std::memcpy(&arguments.at(pointer["at"]), &address, sizeof address);
  }

  const std::vector<unsigned> grid = kernel["grid"];
  const std::vector<unsigned> block = kernel["block"];
  void* parameter = arguments.data();
  DRIVER(cuLaunchKernel, function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
         kernel["shared_bytes"].get<unsigned>(), nullptr, &parameter, nullptr);
}

/// Does the call on the legacy stream, and waits for it.
void run(const std::string& folder, const Json& call, Addresses addresses) {
  CUdeviceptr& scratch = addresses["kgen_scratch"];
  if (call["scratch_bytes"] != 0)
    DRIVER(cuMemAlloc, &scratch, call["scratch_bytes"].get<std::size_t>());
  const bool can_fail = !call["check"].is_null();
  const CUdeviceptr check =
      can_fail ? scratch + call["check"]["scratch_offset"].get<std::size_t>() : 0;
  unsigned failed = 0;
  if (can_fail) DRIVER(cuMemcpyHtoD, check, &failed, sizeof failed);
  for (const Json& kernel : call["launches"]) launch(folder, kernel, addresses);
  DRIVER(cuStreamSynchronize, nullptr);
  if (can_fail) DRIVER(cuMemcpyDtoH, &failed, check, sizeof failed);
  require(failed == 0, "the operation reported a failure");
}

struct Storage {
  std::string bytes;
  CUdeviceptr address = 0;
  bool is_written = false;
};

void run_on_files(const std::string& folder, const std::map<std::string, std::string>& places) {
  const Json call = Json::parse(read_file(folder + "/launch.json"));
  require(call["version"] == 1, "launch.json has an unknown version");
  std::map<std::string, Storage> files;
  Addresses addresses;
  for (const Json& array : call["arrays"]) {
    const std::string name = array["operand"];
    require(places.contains(name), "no file is given for " + name);
    const std::string& place = places.at(name);
    const std::size_t mark = place.rfind('@');
    const long long first = mark == std::string::npos ? 0 : std::stoll(place.substr(mark + 1));
    Storage& storage = files[place.substr(0, mark)];
    if (storage.address == 0) {
      storage.bytes = read_file(place.substr(0, mark));
      DRIVER(cuMemAlloc, &storage.address, storage.bytes.size() + 1);
      DRIVER(cuMemcpyHtoD, storage.address, storage.bytes.data(), storage.bytes.size());
    }
    storage.is_written |= array["output"].get<bool>();
    const CUdeviceptr address = addresses[name] = storage.address + first;
    require(first + array["low"].get<long long>() >= 0 &&
                first + array["high"].get<long long>() <= std::ssize(storage.bytes),
            name + " does not fit in its file");
    require(address % array["alignment"].get<unsigned>() == array["remainder"],
            name + " is not aligned as it was exported");
  }

  run(folder, call, addresses);

  for (auto& [path, storage] : files) {
    if (!storage.is_written) continue;
    DRIVER(cuMemcpyDtoH, storage.bytes.data(), storage.address, storage.bytes.size());
    require((std::ofstream(path, std::ios::binary) << storage.bytes).flush().good(),
            "cannot write " + path);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  require(argc >= 2, "usage: example_exported FOLDER NAME=FILE[@BYTE]...");
  std::map<std::string, std::string> places;
  for (const std::string& word : std::vector<std::string>(argv + 2, argv + argc)) {
    places[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  }
  CUcontext context = nullptr;
  DRIVER(cuInit, 0U);
  DRIVER(cuDevicePrimaryCtxRetain, &context, 0);
  DRIVER(cuCtxSetCurrent, context);
  run_on_files(argv[1], places);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
