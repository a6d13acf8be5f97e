#pragma once

#include <cstddef>

#ifndef __x86_64__
#include <ucontext.h>
#endif

namespace kgen::runtime {

/// A function with a stack of its own, which can pause and be resumed, from any thread.
class Fibre {
 public:
  using Function = void (*)();

  /// Throws OutOfMemory.
  Fibre();
  Fibre(const Fibre&) = delete;
  Fibre& operator=(const Fibre&) = delete;
  ~Fibre();

  /// Gives a finished fibre its next function, which must not throw.
  void start(Function function) noexcept { function_ = function; }

  /// Runs the function until it pauses or returns.
  void resume() noexcept;

  /// Called on the fibre: goes back to the caller of `resume`.
  void pause() noexcept;

  bool finished() const noexcept { return function_ == nullptr; }

 private:
  // A suspended execution, with what the sanitizers need to follow a switch to it.
  struct Context {
#ifdef __x86_64__
    void* stack_pointer = nullptr;
#else
    ucontext_t registers{};
#endif
    const void* stack_bottom = nullptr;
    std::size_t stack_size = 0;
    void* thread_sanitizer_fibre = nullptr;
  };

  static void switch_context(Context& from, Context& to) noexcept;
  [[noreturn]] static void main_loop(Fibre* self) noexcept;

  Function function_ = nullptr;
  std::byte* mapping_;
  Context own_;
  Context caller_;
};

}  // namespace kgen::runtime
