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

// A guard costs two of the process's 65,530 mappings, so only one block's worth of fibres get one.
// The others run the same code, and would not be alone in overflowing.
constexpr std::size_t kGuardedFibres = 1024;

// Stacks that all began on a page boundary would compete for the same few sets of the CPU's cache.
constexpr std::size_t kStackOffsetBytes = 320;
constexpr std::size_t kStackOffsets = 128;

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

}  // namespace

Fibre::Fibre(Function function, void* argument, std::size_t number)
    : function_(function), argument_(argument) {
  void* const mapping = mmap(nullptr, kFibreGuardBytes + kFibreStackBytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED) fail<OutOfMemory>("no memory for the stacks of the host device");
  // Neighbouring stacks merge into one mapping, where huge pages would commit them whole.
  madvise(mapping, kFibreGuardBytes + kFibreStackBytes, MADV_NOHUGEPAGE);
  if (number < kGuardedFibres) mprotect(mapping, kFibreGuardBytes, PROT_NONE);
  mapping_ = static_cast<std::byte*>(mapping);

  std::byte* const bottom = mapping_ + kFibreGuardBytes;
  stack_bottom_ = bottom;
  stack_size_ = kFibreStackBytes - number % kStackOffsets * kStackOffsetBytes;
#ifdef __x86_64__
  stack_pointer_ = new (bottom + stack_size_ - sizeof(FirstFrame))
      FirstFrame{nullptr, nullptr, nullptr, this, enter, nullptr, kgen_enter_stack};
#else
  getcontext(&registers_);
  registers_.uc_stack = {bottom, 0, stack_size_};
  // glibc passes whole pointers on 64-bit machines, though POSIX promises only ints.
  makecontext(&registers_, reinterpret_cast<void (*)()>(enter), 1, this);
#endif
#ifdef KGEN_THREAD_SANITIZER
  thread_sanitizer_fibre_ = __tsan_create_fiber(0);
#endif
}

Fibre::~Fibre() {
  if (mapping_ == nullptr) return;
#ifdef KGEN_THREAD_SANITIZER
  __tsan_destroy_fiber(thread_sanitizer_fibre_);
#endif
#ifdef KGEN_ADDRESS_SANITIZER
  __asan_unpoison_memory_region(stack_bottom_, stack_size_);
#endif
  munmap(mapping_, kFibreGuardBytes + kFibreStackBytes);
}

void Fibre::switch_to(Fibre& next) noexcept {
  if (&next == this) return;
  void* fake_stack = nullptr;
#ifdef KGEN_ADDRESS_SANITIZER
  next.previous_ = this;
  __sanitizer_start_switch_fiber(&fake_stack, next.stack_bottom_, next.stack_size_);
#endif
#ifdef KGEN_THREAD_SANITIZER
  thread_sanitizer_fibre_ = __tsan_get_current_fiber();
  __tsan_switch_to_fiber(next.thread_sanitizer_fibre_, 0);
#endif
#ifdef __x86_64__
  kgen_switch_stack(&stack_pointer_, next.stack_pointer_);
#else
  swapcontext(&registers_, &next.registers_);
#endif
  finish_switch(fake_stack);
}

void Fibre::finish_switch([[maybe_unused]] void* fake_stack) noexcept {
#ifdef KGEN_ADDRESS_SANITIZER
  // This is how the bounds of a thread's own stack are learned.
  __sanitizer_finish_switch_fiber(fake_stack, &previous_->stack_bottom_, &previous_->stack_size_);
#endif
}

void Fibre::enter(Fibre* self) noexcept {
  self->finish_switch(nullptr);
  self->function_(self->argument_);
}

}  // namespace kgen::runtime
