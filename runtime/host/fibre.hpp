#pragma once

#include <cstddef>

#ifndef __x86_64__
#include <ucontext.h>
#endif

namespace kgen::runtime {

/// A line of execution with a stack of its own, which runs until it switches to another. Once
/// suspended, it may be resumed on any thread.
class Fibre {
 public:
  using Function = void (*)(void* argument);

  /// Stands for the thread that switches away from it, and uses that thread's stack.
  Fibre() = default;

  /// Starts in `function`, which must neither return nor throw. `number` counts the fibres that
  /// run together, from 0. Throws OutOfMemory.
  Fibre(Function function, void* argument, std::size_t number);
  Fibre(const Fibre&) = delete;
  Fibre& operator=(const Fibre&) = delete;
  ~Fibre();

  /// Called on this fibre. Returns when another switches back to it.
  void switch_to(Fibre& next) noexcept;

 private:
  static void enter(Fibre* self) noexcept;
  void finish_switch(void* fake_stack) noexcept;

#ifdef __x86_64__
  void* stack_pointer_ = nullptr;
#else
  ucontext_t registers_{};
#endif
  Function function_ = nullptr;
  void* argument_ = nullptr;
  std::byte* mapping_ = nullptr;

  // What the sanitizers need in order to follow a switch.
  const void* stack_bottom_ = nullptr;
  std::size_t stack_size_ = 0;
  [[maybe_unused]] Fibre* previous_ = nullptr;
  [[maybe_unused]] void* thread_sanitizer_fibre_ = nullptr;
};

}  // namespace kgen::runtime
