#pragma once

#include <list>
#include <mutex>

#include "support/lifecycle.hpp"

namespace kgen::runtime {

/// Objects that one thread at a time may use. The pool grows to the most ever needed at once.
template <class T>
class ObjectPool {
 public:
  /// Takes an idle object, or constructs one from the arguments, and returns it when destroyed.
  class Loan {
   public:
    template <class... Arguments>
    explicit Loan(ObjectPool& pool, const Arguments&... arguments) : pool_(pool) {
      {
        const std::lock_guard lock(pool_.mutex_);
        if (!pool_.idle_.empty()) held_.splice(held_.end(), pool_.idle_, pool_.idle_.begin());
      }
      if (held_.empty()) held_.emplace_back(arguments...);
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      const std::lock_guard lock(pool_.mutex_);
      pool_.idle_.splice(pool_.idle_.begin(), held_);
    }

    T* operator->() noexcept { return &held_.front(); }

   private:
    ObjectPool& pool_;
    std::list<T> held_;
  };

 private:
  Mutex mutex_;
  std::list<T> idle_;
};

}  // namespace kgen::runtime
