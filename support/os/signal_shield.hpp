#pragma once

#include <csignal>

namespace kgen {

/// Holds this thread's signals back while it lives; a thread started meanwhile never takes any. A
/// SIGPIPE or SIGXFSZ that a write raises is dropped, so the write fails and the host lives on.
class SignalShield {
 public:
  SignalShield() noexcept;
  SignalShield(const SignalShield&) = delete;
  SignalShield& operator=(const SignalShield&) = delete;
  ~SignalShield();

 private:
  sigset_t previous_{};
};

}  // namespace kgen
