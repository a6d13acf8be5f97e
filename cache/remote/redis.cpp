// kgen declares the little that it uses of hiredis and OpenSSL, so that one build works with
// whichever version a machine has.
#include "cache/remote/redis.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <array>
#include <initializer_list>
#include <memory>
#include <optional>

#include "support/fail.hpp"
#include "support/lifecycle.hpp"
#include "support/os/shared_library.hpp"
#include "support/os/signal_shield.hpp"

namespace kgen::cache {
namespace {

/// A key moves at most once or twice while a cluster is rebalanced. More hops are a loop.
constexpr int kMostRedirects = 5;

SharedLibrary open_any(const char* name, std::initializer_list<const char*> sonames) {
#ifndef KGEN_HAS_REDIS
  fail<Unavailable>("this kgen was built with KGEN_REDIS=OFF");
#endif
  for (const char* soname : sonames) {
    try {
      return SharedLibrary(soname);
    } catch (const Unavailable&) {
      continue;
    }
  }
  fail<Unavailable>("{} is not installed; kgen tried {}", name, fmt::join(sonames, ", "));
}

/// The start of a redisContext. From hiredis 1.0 on, a pointer comes before it.
struct ContextFields {
  int error;
  std::array<char, 128> message;
  int socket;
};

/// redisReply before hiredis 1.0.
struct ReplyV0 {
  int type;
  long long integer;
  std::size_t size;
  const char* text;
  std::size_t count;
  const ReplyV0* const* items;
};

/// redisReply from hiredis 1.0 on.
struct ReplyV1 {
  int type;
  long long integer;
  double real;
  std::size_t size;
  const char* text;
  std::array<char, 4> format;
  std::size_t count;
  const ReplyV1* const* items;
};

struct Hiredis {
  SharedLibrary library =
      open_any("hiredis", {"libhiredis.so.1", "libhiredis.so.1.3.0", "libhiredis.so.1.1.0",
                           "libhiredis.so.1.0.0", "libhiredis.so.0.14", "libhiredis.so.0.13"});
  bool is_v1 = library.has("redisConnectWithOptions");
  void* (*connect)(const char* host, int port) = library.function("redisConnectNonBlock");
  int (*append)(void* context, int count, const char** words,
                const std::size_t* sizes) = library.function("redisAppendCommandArgv");
  int (*write)(void* context, int* done) = library.function("redisBufferWrite");
  int (*read)(void* context) = library.function("redisBufferRead");
  int (*reply)(void* context, void** reply) = library.function("redisGetReplyFromReader");
  void (*free_reply)(void* reply) = library.function("freeReplyObject");
  void (*disconnect)(void* context) = library.function("redisFree");
};

struct Crypto {
  SharedLibrary library = open_any("OpenSSL", {"libcrypto.so.3", "libcrypto.so.1.1"});
  void* (*hmac)(const void* hash, const void* key, int key_size, const void* data, std::size_t size,
                void* result, unsigned* result_size) = library.function("HMAC");
  const void* (*sha256)() = library.function("EVP_sha256");
  int (*compare)(const void* a, const void* b,
                 std::size_t size) = library.function("CRYPTO_memcmp");
};

template <class Functions>
const Functions& opened() {
  return process_wide([] { return Functions(); });
}

struct Answer {
  std::vector<std::string> strings;
  std::optional<std::string> error;
};

template <class Reply>
Answer answer_in(const Reply& reply) {
  constexpr int kString = 1;
  constexpr int kError = 6;
  Answer answer;
  if (reply.type == kError) answer.error.emplace(reply.text, reply.size);
  if (reply.type == kString) answer.strings.emplace_back(reply.text, reply.size);
  for (std::size_t i = 0; i < reply.count; ++i) {
    const Reply& item = *reply.items[i];
    if (item.type == kString) answer.strings.emplace_back(item.text, item.size);
  }
  return answer;
}

std::vector<std::string> strings_of(Answer answer, std::string_view command) {
  if (!answer.error) return std::move(answer.strings);
  // The rest of a server's message may repeat the command, and with it the password.
  fail<Refused>(
      "it refused {} with {}", command,
      answer.error->substr(0, answer.error->find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ")));
}

/// Uses hiredis without blocking: its own timeout restarts at each read, so a slow server could
/// take any time.
class RedisConnection {
 public:
  using Clock = std::chrono::steady_clock;

  /// Connects and logs in. Nothing waits for longer than `timeout` after `start`.
  RedisConnection(const RedisAddress& address, Clock::time_point start,
                  std::chrono::milliseconds timeout)
      : api_(opened<Hiredis>()),
        timeout_(timeout),
        deadline_(start + timeout),
        context_(api_.connect(address.host.c_str(), address.port), api_.disconnect) {
    if (context_ == nullptr) throw std::bad_alloc();
    check(fields().error);
    if (!address.user.empty()) {
      strings_of(ask({"AUTH", address.user, address.password}), "AUTH");
    } else if (!address.password.empty()) {
      strings_of(ask({"AUTH", address.password}), "AUTH");
    }
    if (address.database != 0)
      strings_of(ask({"SELECT", std::to_string(address.database)}), "SELECT");
  }

  Answer ask(const std::vector<std::string_view>& words) {
    send(words);
    void* received = nullptr;
    while (received == nullptr) {
      wait_for(POLLIN);
      check(api_.read(context_.get()));
      check(api_.reply(context_.get(), &received));
    }
    const std::unique_ptr<void, void (*)(void*)> reply(received, api_.free_reply);
    return api_.is_v1 ? answer_in(*static_cast<const ReplyV1*>(received))
                      : answer_in(*static_cast<const ReplyV0*>(received));
  }

 private:
  const ContextFields& fields() const {
    const auto* start = static_cast<const char*>(context_.get());
    return *reinterpret_cast<const ContextFields*>(start + (api_.is_v1 ? sizeof(void*) : 0));
  }

  void send(const std::vector<std::string_view>& words) {
    std::vector<const char*> starts;
    std::vector<std::size_t> sizes;
    for (const std::string_view word : words) {
      starts.push_back(word.data());
      sizes.push_back(word.size());
    }
    check(api_.append(context_.get(), static_cast<int>(words.size()), starts.data(), sizes.data()));
    for (int done = 0; done == 0;) {
      wait_for(POLLOUT);
      const SignalShield shield;
      check(api_.write(context_.get(), &done));
    }
  }

  void wait_for(short event) const {
    pollfd socket{fields().socket, event, 0};
    while (true) {
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now());
      if (left.count() <= 0) fail<Unavailable>("it took over {} ms", timeout_.count());
      if (poll(&socket, 1, static_cast<int>(left.count())) > 0) return;
    }
  }

  void check(int status) const {
    if (status != 0) fail<Unavailable>("{}", fields().message.data());
  }

  const Hiredis& api_;
  std::chrono::milliseconds timeout_;
  Clock::time_point deadline_;
  std::unique_ptr<void, void (*)(void*)> context_;
};

}  // namespace

std::vector<std::string> redis_command(const RedisAddress& address,
                                       const std::vector<std::string_view>& words,
                                       std::chrono::milliseconds timeout) {
  opened<Hiredis>();  // Loading the library is no part of the server's time.
  const auto start = RedisConnection::Clock::now();
  Redirect next{address};
  for (int hops = 0;; ++hops) {
    RedisConnection connection(next.node, start, timeout);
    if (next.asking) strings_of(connection.ask({"ASKING"}), "ASKING");
    Answer answer = connection.ask(words);
    const std::optional<Redirect> redirect = Redirect::parse(answer.error.value_or(""), next.node);
    if (!redirect || hops == kMostRedirects) return strings_of(std::move(answer), words.front());
    next = *redirect;
  }
}

std::string sign(std::string_view secret, std::string_view message) {
  const ForeignCall call;  // OpenSSL has locks, and frees its tables at exit.
  if (exit_has_begun() && !is_exiting_thread()) fail<Unavailable>("the process is exiting");
  const auto& crypto = opened<Crypto>();
  std::string signature(kSignatureBytes, '\0');
  if (crypto.hmac(crypto.sha256(), secret.data(), static_cast<int>(secret.size()), message.data(),
                  message.size(), signature.data(), nullptr) == nullptr) {
    fail<Unavailable>("OpenSSL cannot compute HMAC-SHA-256");
  }
  return signature;
}

bool is_signed(std::string_view secret, std::string_view message, std::string_view signature) {
  return signature.size() == kSignatureBytes &&
         opened<Crypto>().compare(sign(secret, message).data(), signature.data(),
                                  kSignatureBytes) == 0;
}

}  // namespace kgen::cache
