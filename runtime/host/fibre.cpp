#include "runtime/host/fibre.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <new>

#include "support/fail.hpp"

#ifdef __has_feature
#define KGEN_HAS_FEATURE(feature) __has_feature(feature)
#else
#define KGEN_HAS_FEATURE(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || KGEN_HAS_FEATURE(address_sanitizer)
#define KGEN_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif
#if defined(__SANITIZE_THREAD__) || KGEN_HAS_FEATURE(thread_sanitizer)
#define KGEN_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

#ifdef __x86_64__
// swapcontext makes a system call for the signal mask, which costs more than running a kernel's
// thread. This pushes only the callee-saved registers, and switches stacks.
extern "C" void kgen_switch_stack(void** from, void* to);
extern "C" void kgen_enter_stack();
asm(R"(
  .pushsection .text
  .globl kgen_switch_stack, kgen_enter_stack
  .hidden kgen_switch_stack, kgen_enter_stack
kgen_switch_stack:
  .irp register, rbp, rbx, r12, r13, r14, r15
    pushq %\register
  .endr
  movq %rsp, (%rdi)
  movq %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbx, rbp
    popq %\register
  .endr
  ret
kgen_enter_stack:
  movq %r12, %rdi
  callq *%rbx
  .popsection
)");
#endif

namespace kgen::runtime {
namespace {

// Room for a kernel's parameter and a thread's values of every operand. Only the pages touched cost
// memory.
constexpr std::size_t kFibreStackBytes = std::size_t{512} << 10;
constexpr std::size_t kFibreGuardBytes = std::size_t{64} << 10;

#ifdef __x86_64__
// A new stack's top, as kgen_switch_stack would have left it.
struct FirstFrame {
  void *r15, *r14, *r13;
  Fibre* r12;
  void (*rbx)(Fibre*);
  void* rbp;
  void (*return_address)();
};
#endif

std::byte* map_fibre_stack() {
  void* mapping = mmap(nullptr, kFibreGuardBytes + kFibreStackBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED) fail<OutOfMemory>("no memory for the stacks of the host device");
  mprotect(mapping, kFibreGuardBytes, PROT_NONE);
  return static_cast<std::byte*>(mapping);
}

}  // namespace

Fibre::Fibre() : mapping_(map_fibre_stack()) {
  std::byte* const bottom = mapping_ + kFibreGuardBytes;
  own_.stack_bottom = bottom;
  own_.stack_size = kFibreStackBytes;
#ifdef __x86_64__
  own_.stack_pointer = new (bottom + kFibreStackBytes - sizeof(FirstFrame))
      FirstFrame{nullptr, nullptr, nullptr, this, main_loop, nullptr, kgen_enter_stack};
#else
  getcontext(&own_.registers);
  own_.registers.uc_stack = {bottom, 0, kFibreStackBytes};
  // glibc passes whole pointers on 64-bit machines, though POSIX promises only ints.
  makecontext(&own_.registers, reinterpret_cast<void (*)()>(main_loop), 1, this);
#endif
#ifdef KGEN_THREAD_SANITIZER
  own_.thread_sanitizer_fibre = __tsan_create_fiber(0);
#endif
}

Fibre::~Fibre() {
#ifdef KGEN_THREAD_SANITIZER
  __tsan_destroy_fiber(own_.thread_sanitizer_fibre);
#endif
#ifdef KGEN_ADDRESS_SANITIZER
  __asan_unpoison_memory_region(own_.stack_bottom, own_.stack_size);
#endif
  munmap(mapping_, kFibreGuardBytes + kFibreStackBytes);
}

void Fibre::resume() noexcept {
#ifdef KGEN_THREAD_SANITIZER
  caller_.thread_sanitizer_fibre = __tsan_get_current_fiber();
#endif
  switch_context(caller_, own_);
}

void Fibre::pause() noexcept {
  switch_context(own_, caller_);
}

// A fibre and its caller only ever switch to each other, so control returns here from `to`.
void Fibre::switch_context(Context& from, Context& to) noexcept {
#ifdef KGEN_ADDRESS_SANITIZER
  void* fake_stack = nullptr;
  __sanitizer_start_switch_fiber(&fake_stack, to.stack_bottom, to.stack_size);
#endif
#ifdef KGEN_THREAD_SANITIZER
  __tsan_switch_to_fiber(to.thread_sanitizer_fibre, 0);
#endif
#ifdef __x86_64__
  kgen_switch_stack(&from.stack_pointer, to.stack_pointer);
#else
  swapcontext(&from.registers, &to.registers);
#endif
#ifdef KGEN_ADDRESS_SANITIZER
  __sanitizer_finish_switch_fiber(fake_stack, &to.stack_bottom, &to.stack_size);
#endif
}

void Fibre::main_loop(Fibre* self) noexcept {
#ifdef KGEN_ADDRESS_SANITIZER
  __sanitizer_finish_switch_fiber(nullptr, &self->caller_.stack_bottom, &self->caller_.stack_size);
#endif
  while (true) {
    self->function_();
    self->function_ = nullptr;
    self->pause();
  }
}

}  // namespace kgen::runtime
