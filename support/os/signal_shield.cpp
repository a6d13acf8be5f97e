#include "support/os/signal_shield.hpp"

#include <pthread.h>

#include <ctime>
#include <initializer_list>

namespace kgen {

SignalShield::SignalShield() noexcept {
  sigset_t held;
  sigfillset(&held);
  // A blocked fault would bypass the host's crash handler.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) sigdelset(&held, fault);
  pthread_sigmask(SIG_BLOCK, &held, &previous_);
}

SignalShield::~SignalShield() {
  sigset_t raised;
  sigemptyset(&raised);
  for (const int signal : {SIGPIPE, SIGXFSZ}) {
    // If the host had it blocked already, a pending one may be the host's own.
    if (sigismember(&previous_, signal) == 0) sigaddset(&raised, signal);
  }
  const timespec no_wait{};
  while (sigtimedwait(&raised, nullptr, &no_wait) > 0) {
  }
  pthread_sigmask(SIG_SETMASK, &previous_, nullptr);
}

}  // namespace kgen
