#include "tools/kgen/warm/workers.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <span>
#include <system_error>
#include <utility>
#include <vector>

#include "support/fail.hpp"
#include "support/os/signal_shield.hpp"

namespace kgen::cli {
namespace {

constexpr std::size_t kMostWorkers = 256;
/// How long workers get to finish the job in hand once they are told to stop.
constexpr int kGraceMilliseconds = 1000;

struct Worker {
  std::atomic<pid_t> process{0};  ///< 0 if there is none.
  std::atomic<int> socket{-1};
  std::size_t job = 0;
  bool second_try = false;
};

// Global, because the signal handler uses them.
std::array<Worker, kMostWorkers> all_workers;
std::array<char, PATH_MAX> file_to_remove{};

/// Safe in a signal handler. A worker exits when its socket is closed.
void stop_workers(std::span<Worker> workers) noexcept {
  for (Worker& worker : workers) {
    if (const int socket = worker.socket.exchange(-1); socket >= 0) close(socket);
  }
  int waited = 0;
  for (Worker& worker : workers) {
    while (worker.process != 0 && waitpid(worker.process, nullptr, WNOHANG) == 0) {
      if (++waited > kGraceMilliseconds) kill(worker.process, SIGKILL);
      poll(nullptr, 0, 1);
    }
    worker.process = 0;
  }
}

void on_interrupt(int signal) {
  stop_workers(all_workers);
  if (file_to_remove[0] != '\0') unlink(file_to_remove.data());
  constexpr std::string_view kMessage = "\nkgen: interrupted; finished kernels are in the cache\n";
  if (signal != SIGPIPE) std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::raise(signal);  // With the default action, so that a calling script stops too.
}

bool send_all(int socket, const void* data, std::size_t size) {
  const auto* next = static_cast<const char*>(data);
  for (ssize_t sent = 0; size > 0; next += sent, size -= sent) {
    sent = TEMP_FAILURE_RETRY(send(socket, next, size, MSG_NOSIGNAL));
    if (sent <= 0) return false;
  }
  return true;
}

bool receive_all(int socket, void* data, std::size_t size) {
  auto* next = static_cast<char*>(data);
  for (ssize_t received = 0; size > 0; next += received, size -= received) {
    received = TEMP_FAILURE_RETRY(recv(socket, next, size, 0));
    if (received <= 0) return false;
  }
  return true;
}

std::optional<std::string> receive_answer(int socket) {
  std::size_t size = 0;
  if (!receive_all(socket, &size, sizeof size)) return std::nullopt;
  std::string answer(size, '\0');
  if (!receive_all(socket, answer.data(), size)) return std::nullopt;
  return answer;
}

/// A worker's main loop. It must not return to, or unwind, its copy of the parent's stack.
[[noreturn]] void serve(int socket, const std::function<std::string(std::size_t)>& work) noexcept {
  for (const Worker& other : all_workers) {
    if (other.socket >= 0) close(other.socket);
  }
  for (std::size_t job = 0; receive_all(socket, &job, sizeof job);) {
    const std::string answer = work(job);
    const std::size_t size = answer.size();
    if (!send_all(socket, &size, sizeof size) || !send_all(socket, answer.data(), size)) break;
  }
  _exit(0);
}

[[noreturn]] void fail_to_start(int error) {
  fail<Error>("cannot start a worker: {}; try a lower -j", std::generic_category().message(error));
}

void start_worker(Worker& worker, const std::function<std::string(std::size_t)>& work) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to_start(errno);
  // Signals stay blocked in the worker, so that Ctrl-C reaches it only through its parent.
  const SignalShield shield;
  worker.socket = ends[0];
  const pid_t process = fork();
  const int error = errno;
  if (process == 0) serve(ends[1], work);
  close(ends[1]);
  if (process < 0) fail_to_start(error);
  worker.process = process;
}

/// Stops the workers however the run ends.
struct WorkerPool {
  ~WorkerPool() { stop_workers(workers); }

  std::span<Worker> workers;
};

}  // namespace

unsigned usable_processors() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  return static_cast<unsigned>(CPU_COUNT(&allowed));
}

void run_in_workers(std::size_t count, unsigned workers,
                    const std::function<std::string(std::size_t)>& work,
                    const std::function<void(std::size_t, std::optional<std::string>)>& done) {
  const WorkerPool pool{
      {all_workers.data(), std::min<std::size_t>({count, workers, kMostWorkers})}};
  std::vector<pollfd> busy(pool.workers.size());
  std::size_t next = 0;
  const auto send_job = [&](std::size_t i) {
    Worker& worker = pool.workers[i];
    if (worker.process == 0) start_worker(worker, work);
    busy[i] = {worker.socket, POLLIN, 0};
    send_all(worker.socket, &worker.job, sizeof worker.job);  // A failure shows as no answer.
  };
  const auto assign = [&](std::size_t i) {
    busy[i] = {-1, 0, 0};
    if (next == count) return;
    pool.workers[i].job = next++;
    pool.workers[i].second_try = false;
    send_job(i);
  };

  for (std::size_t i = 0; i < busy.size(); ++i) assign(i);
  for (std::size_t ended = 0; ended < count;) {
    if (poll(busy.data(), busy.size(), -1) < 0) continue;
    for (std::size_t i = 0; i < busy.size(); ++i) {
      if (busy[i].revents == 0) continue;
      const std::size_t job = pool.workers[i].job;
      std::optional<std::string> answer = receive_answer(busy[i].fd);
      if (!answer) stop_workers(pool.workers.subspan(i, 1));
      if (!answer && !std::exchange(pool.workers[i].second_try, true)) {
        send_job(i);
        continue;
      }
      assign(i);
      done(job, std::move(answer));
      ++ended;
    }
  }
}

void clean_up_on_interrupt(const std::string& temporary) {
  file_to_remove[temporary.copy(file_to_remove.data(), file_to_remove.size() - 1)] = '\0';
  struct sigaction action {};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESETHAND;
  sigfillset(&action.sa_mask);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  for (const int signal : {SIGHUP, SIGPIPE, SIGQUIT, SIGXFSZ}) {
    struct sigaction inherited {};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);  // As under nohup.
  }
}

}  // namespace kgen::cli
