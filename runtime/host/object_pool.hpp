#pragma once

#include <list>
#include <mutex>

namespace kgen::runtime {

/// Things that one thread at a time may use. It grows to the most that were ever wanted at once.
template <class T>
class Spares {
 public:
  /// Takes an idle one, or makes one from the arguments, and gives it back when it ends.
  class Loan {
   public:
    template <class... Arguments>
    explicit Loan(Spares& spares, const Arguments&... arguments) : spares_(spares) {
      {
        const std::lock_guard lock(spares_.mutex_);
        if (!spares_.idle_.empty()) held_.splice(held_.end(), spares_.idle_, spares_.idle_.begin());
      }
      if (held_.empty()) held_.emplace_back(arguments...);
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      const std::lock_guard lock(spares_.mutex_);
      spares_.idle_.splice(spares_.idle_.begin(), held_);
    }

    T* operator->() noexcept { return &held_.front(); }

   private:
    Spares& spares_;
    std::list<T> held_;
  };

 private:
  std::mutex mutex_;
  std::list<T> idle_;
};

}  // namespace kgen::runtime
