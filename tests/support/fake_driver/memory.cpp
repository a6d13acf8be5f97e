#include <algorithm>
#include <cstring>
#include <utility>

#include "tests/support/fake_driver/machine.hpp"

namespace kgen::fake {
namespace {

void* pointer_to(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);
}

}  // namespace

std::pair<CUdeviceptr, Block*> Machine::block_of(CUdeviceptr address) {
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return {};
  const auto [base, block] = *std::prev(after);
  return address < base + block->size ? std::pair(base, block) : std::pair<CUdeviceptr, Block*>();
}

/// `memory` is set to new storage if it is null.
Block& Machine::add_block(std::string_view kind, std::size_t bytes, void** memory, Pool* pool) {
  auto& block = create<Block>(kind, pool != nullptr);
  block.size = bytes;
  block.pool = pool;
  block.on_device = kind == "device memory";
  if (*memory == nullptr) {
    block.storage.resize(bytes + 256);
    std::size_t space = block.storage.size();
    *memory = block.storage.data();
    std::align(256, bytes, *memory, space);
  }
  blocks_[reinterpret_cast<CUdeviceptr>(*memory)] = &block;
  return block;
}

void Machine::touch(CUdeviceptr address) {
  const Block* const block = block_of(address).second;
  if (block != nullptr && !block->alive()) note("work ran on freed " + block->kind);
}

std::size_t Machine::reserved_on(int device) const {
  std::size_t total = 0;
  for (const Pool* pool : pools_) total += pool->device == device ? pool->reserved : 0;
  return total;
}

void Machine::MemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  unsafe_call();
  Pool* const made = pools_.emplace_back(&create<Pool>("pool", true));
  made->device = properties->location.id;
  *pool = reinterpret_cast<CUmemoryPool>(made);
}

void Machine::MemPoolDestroy(CUmemoryPool pool) {
  unsafe_call();
  get<Pool>(pool).destroyed = true;
  std::erase(pools_, reinterpret_cast<Pool*>(pool));
}

void Machine::MemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute /*attribute*/,
                                  void* /*value*/) {
  get<Pool>(pool);
}

void Machine::MemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute /*attribute*/,
                                  void* value) {
  *static_cast<cuuint64_t*>(value) = get<Pool>(pool).reserved;
}

void Machine::MemPoolTrimTo(CUmemoryPool pool, std::size_t /*keep*/) {
  unsafe_call();
  get<Pool>(pool).reserved = get<Pool>(pool).used;
}

/// Memory is not reused until its free has run.
void Machine::MemAllocFromPoolAsync(CUdeviceptr* address, std::size_t bytes, CUmemoryPool pool,
                                    CUstream stream) {
  unsafe_call();
  auto& from = get<Pool>(pool);
  void* memory = nullptr;
  if (Graph* const graph = stream_of(stream).capture) {
    Block& block = add_block("device memory", bytes, &memory, &from);
    block.of_graph = block.destroyed = graph->body->allocates = true;
    graph->body->work.emplace_back([this, &block] {
      if (!std::exchange(block.destroyed, false)) note("a graph allocated what it had not freed");
    });
    *address = reinterpret_cast<CUdeviceptr>(memory);
    return;
  }
  const std::size_t reserved = std::max(from.reserved, from.used + bytes);
  if (reserved_on(from.device) - from.reserved + reserved > kMemoryBytes) {
    throw CUresult{CUDA_ERROR_OUT_OF_MEMORY};
  }
  from.reserved = reserved;
  from.used += bytes;
  add_block("device memory", bytes, &memory, &from);
  *address = reinterpret_cast<CUdeviceptr>(memory);
}

void Machine::MemAlloc(CUdeviceptr* address, std::size_t bytes) {
  unsafe_call();
  void* memory = nullptr;
  add_block("device memory", bytes, &memory, nullptr);
  *address = reinterpret_cast<CUdeviceptr>(memory);
}

void Machine::MemFree(CUdeviceptr address) {
  MemFreeHost(pointer_to(address));
}

void Machine::MemFreeAsync(CUdeviceptr address, CUstream stream) {
  unsafe_call();
  Block* const freed = block_of(address).second;
  if (freed != nullptr && freed->pool == nullptr) violate("memory that is from no pool");
  if (freed != nullptr && freed->of_graph) {
    return enqueue(stream_of(stream), [freed] { freed->destroyed = true; });
  }
  enqueue(uncaptured(stream), [this, block = &get<Block>(freed)] {
    if (block->destroyed) note("freed twice");
    block->destroyed = true;
    block->pool->used -= block->size;
  });
}

void Machine::MemHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  unsafe_call();
  *memory = nullptr;
  add_block("pinned memory", bytes, memory, nullptr);
}

void Machine::MemFreeHost(void* memory) {
  unsafe_call();
  get<Block>(block_of(reinterpret_cast<CUdeviceptr>(memory)).second).destroyed = true;
}

void Machine::MemHostRegister(void* memory, std::size_t bytes, unsigned /*flags*/) {
  unsafe_call();
  add_block("registered memory", bytes, &memory, nullptr);
}

void Machine::MemHostUnregister(void* memory) {
  MemFreeHost(memory);
  blocks_.erase(reinterpret_cast<CUdeviceptr>(memory));
}

void Machine::MemGetInfo(std::size_t* free, std::size_t* total) {
  *total = kMemoryBytes;
  *free = kMemoryBytes - reserved_on(current().device);
}

void Machine::MemGetAddressRange(CUdeviceptr* base, std::size_t* size, CUdeviceptr address) {
  *base = block_of(address).first;
  *size = get<Block>(block_of(address).second).size;
}

void Machine::PointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                   CUdeviceptr address) {
  const auto [base, block] = block_of(address);
  if (block == nullptr || !block->alive()) return;
  Pool* const pool = block->pool;
  for (unsigned i = 0; i < count; ++i) {
    const auto give = [&](CUpointer_attribute attribute, auto value) {
      if (attributes[i] == attribute) *static_cast<decltype(value)*>(values[i]) = value;
    };
    give(CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
         block->on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST);
    give(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
         pool != nullptr ? pool->device : block->context->device);
    give(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, base);
    give(CU_POINTER_ATTRIBUTE_RANGE_SIZE, block->size);
    give(CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, reinterpret_cast<CUmemoryPool>(pool));
  }
}

void Machine::copy(CUdeviceptr target, CUdeviceptr source, std::size_t bytes, Stream& stream) {
  enqueue(stream, [this, target, source, bytes] {
    touch(target);
    touch(source);
    std::memcpy(pointer_to(target), pointer_to(source), bytes);
  });
}

void Machine::MemcpyAsync(CUdeviceptr target, CUdeviceptr source, std::size_t bytes,
                          CUstream stream) {
  for (const CUdeviceptr address : {target, source}) {
    const Block* const block = block_of(address).second;
    if (block != nullptr && block->pool != nullptr && block->pool->device != current().device) {
      violate("another device's pool memory");
    }
  }
  copy(target, source, bytes, stream_of(stream));
}

void Machine::MemcpyPeerAsync(CUdeviceptr target, CUcontext target_context, CUdeviceptr source,
                              CUcontext source_context, std::size_t bytes, CUstream stream) {
  for (const auto& [address, context] :
       {std::pair(target, target_context), std::pair(source, source_context)}) {
    const Pool* const pool = get<Block>(block_of(address).second, true).pool;
    if (pool != nullptr && pool->device != reinterpret_cast<DeviceContext*>(context)->device) {
      violate("memory of another device than its context's");
    }
  }
  copy(target, source, bytes, uncaptured(stream));
}

template <class T>
void Machine::set(CUdeviceptr target, T value, std::size_t count, CUstream stream) {
  enqueue(stream_of(stream), [this, target, value, count] {
    touch(target);
    std::fill_n(static_cast<T*>(pointer_to(target)), count, value);
  });
}

void Machine::MemsetD8Async(CUdeviceptr target, unsigned char value, std::size_t count,
                            CUstream stream) {
  set(target, value, count, stream);
}

void Machine::MemsetD16Async(CUdeviceptr target, unsigned short value, std::size_t count,
                             CUstream stream) {
  set(target, value, count, stream);
}

void Machine::MemsetD32Async(CUdeviceptr target, unsigned value, std::size_t count,
                             CUstream stream) {
  set(target, value, count, stream);
}

}  // namespace kgen::fake
