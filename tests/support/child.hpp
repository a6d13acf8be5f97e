// Real processes for tests.
#pragma once

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <exception>
#include <functional>
#include <new>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace kgen::test {

/// A forked process, which is killed if it outlives this object or the test program.
class Child {
 public:
  /// The child's exit status is what `body` returns, or 99 if it throws.
  explicit Child(const std::function<int()>& body) : process_(fork()) {
    if (process_ < 0) throw std::runtime_error("cannot fork");
    if (process_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      _exit(body());
    } catch (const std::exception& error) {
      std::fprintf(stderr, "in a child: %s\n", error.what());
      _exit(99);
    }
  }

  /// Runs a program, which is looked for on the PATH. The status is 127 if it is not found.
  static Child running(std::vector<std::string> command) {
    return Child([&] {
      std::vector<char*> words(command.size() + 1);
      for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();
      execvp(words[0], words.data());
      return 127;
    });
  }

  Child(Child&& other) noexcept : process_(std::exchange(other.process_, 0)) {}
  Child& operator=(Child&&) = delete;
  ~Child() {
    signal(SIGKILL);
    wait();
  }

  void signal(int number) const {
    if (process_ > 0) kill(process_, number);
  }

  /// The exit status, or minus the number of the signal that ended it.
  int wait() {
    int status = 0;
    if (process_ > 0) waitpid(std::exchange(process_, 0), &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }

 private:
  pid_t process_;
};

/// A number that a process shares with its threads and with the children that it forks later.
class SharedCount {
 public:
  SharedCount()
      : count_(new (mmap(nullptr, sizeof(*count_), PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0)) std::atomic<int>(0)) {}
  SharedCount(const SharedCount&) = delete;
  SharedCount& operator=(const SharedCount&) = delete;
  ~SharedCount() { munmap(count_, sizeof(*count_)); }

  int value() const noexcept { return *count_; }
  void add() noexcept { ++*count_; }

  /// Throws if the count has not been reached in a minute.
  void wait_for(int count) const {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    while (value() < count) {
      if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("waited in vain");
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }

 private:
  std::atomic<int>* count_;
};

}  // namespace kgen::test
