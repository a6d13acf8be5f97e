#include "cache/remote/redis.hpp"

#include "support/fail.hpp"

#ifdef KGEN_HAS_REDIS

#include <hiredis/hiredis.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/opensslv.h>
#include <poll.h>

#include <cerrno>
#include <memory>

#include "support/shared_library.hpp"
#include "support/signal_shield.hpp"

#define KGEN_QUOTE(text) #text
#define KGEN_SONAME(name, version) name ".so." KGEN_QUOTE(version)

namespace kgen::cache {
namespace {

/// The sonames are those of the headers, since the layout of a reply differs between versions.
struct Hiredis {
  SharedLibrary library{KGEN_SONAME("libhiredis", HIREDIS_SONAME)};
  decltype(&redisConnectNonBlock) connect = KGEN_FUNCTION_IN(library, redisConnectNonBlock);
  decltype(&redisAppendCommandArgv) append = KGEN_FUNCTION_IN(library, redisAppendCommandArgv);
  decltype(&redisBufferWrite) write = KGEN_FUNCTION_IN(library, redisBufferWrite);
  decltype(&redisBufferRead) read = KGEN_FUNCTION_IN(library, redisBufferRead);
  decltype(&redisGetReplyFromReader) reply = KGEN_FUNCTION_IN(library, redisGetReplyFromReader);
  decltype(&freeReplyObject) free_reply = KGEN_FUNCTION_IN(library, freeReplyObject);
  decltype(&redisFree) disconnect = KGEN_FUNCTION_IN(library, redisFree);
};

struct Crypto {
  SharedLibrary library{KGEN_SONAME("libcrypto", OPENSSL_SHLIB_VERSION)};
  decltype(&HMAC) hmac = KGEN_FUNCTION_IN(library, HMAC);
  decltype(&EVP_sha256) sha256 = KGEN_FUNCTION_IN(library, EVP_sha256);
  decltype(&CRYPTO_memcmp) compare = KGEN_FUNCTION_IN(library, CRYPTO_memcmp);
};

/// Never destroyed, since other threads may still run at exit.
template <class Functions>
const Functions& opened() {
  static const Functions* const functions = new Functions;
  return *functions;
}

/// Uses hiredis without blocking: its own timeout restarts at each read, so a slow server
/// could take any time.
class RedisConnection {
 public:
  RedisConnection(const RedisAddress& address, std::chrono::milliseconds timeout)
      : api_(opened<Hiredis>()),
        timeout_(timeout),
        context_(api_.connect(address.host.c_str(), address.port), api_.disconnect),
        deadline_(std::chrono::steady_clock::now() + timeout) {
    if (context_ == nullptr) throw std::bad_alloc();
    check(context_->err == 0 ? REDIS_OK : REDIS_ERR);
  }

  std::vector<std::string> run(const std::vector<std::string_view>& words) {
    send(words);
    void* received = nullptr;
    while (received == nullptr) {
      wait_for(POLLIN);
      check(api_.read(context_.get()));
      check(api_.reply(context_.get(), &received));
    }
    const std::unique_ptr<redisReply, decltype(api_.free_reply)> reply(
        static_cast<redisReply*>(received), api_.free_reply);
    if (reply->type == REDIS_REPLY_ERROR) {
      // The rest of a server's message may repeat the command, and with it the password.
      const std::string_view message(reply->str, reply->len);
      fail<Refused>("it refused {} with {}", words.front(),
                    message.substr(0, message.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ")));
    }

    std::vector<std::string> strings;
    const auto keep = [&](const redisReply& item) {
      if (item.type == REDIS_REPLY_STRING) strings.emplace_back(item.str, item.len);
    };
    keep(*reply);
    for (std::size_t i = 0; i < reply->elements; ++i) keep(*reply->element[i]);
    return strings;
  }

 private:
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
    using std::chrono::milliseconds;
    pollfd socket{context_->fd, event, 0};
    while (true) {
      const auto left =
          std::chrono::ceil<milliseconds>(deadline_ - std::chrono::steady_clock::now());
      if (left.count() <= 0) fail<Unavailable>("it took over {} ms", timeout_.count());
      if (poll(&socket, 1, static_cast<int>(left.count())) > 0) return;
    }
  }

  void check(int status) const {
    if (status != REDIS_OK) fail<Unavailable>("{}", static_cast<const char*>(context_->errstr));
  }

  const Hiredis& api_;
  std::chrono::milliseconds timeout_;
  std::unique_ptr<redisContext, decltype(Hiredis::disconnect)> context_;
  std::chrono::steady_clock::time_point deadline_;
};

}  // namespace

std::vector<std::string> redis_command(const RedisAddress& address,
                                       const std::vector<std::string_view>& words,
                                       std::chrono::milliseconds timeout) {
  RedisConnection connection(address, timeout);
  if (!address.user.empty()) {
    connection.run({"AUTH", address.user, address.password});
  } else if (!address.password.empty()) {
    connection.run({"AUTH", address.password});
  }
  if (address.database != 0) connection.run({"SELECT", std::to_string(address.database)});
  return connection.run(words);
}

std::string sign(std::string_view secret, std::string_view message) {
  const auto& crypto = opened<Crypto>();
  std::string signature(kSignatureBytes, '\0');
  if (crypto.hmac(crypto.sha256(), secret.data(), static_cast<int>(secret.size()),
                  reinterpret_cast<const unsigned char*>(message.data()), message.size(),
                  reinterpret_cast<unsigned char*>(signature.data()), nullptr) == nullptr) {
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

#else

namespace kgen::cache {
namespace {

[[noreturn]] void fail_without_redis() {
  fail<Unavailable>("this kgen was built without hiredis and OpenSSL");
}

}  // namespace

std::vector<std::string> redis_command(const RedisAddress& /*address*/,
                                       const std::vector<std::string_view>& /*words*/,
                                       std::chrono::milliseconds /*timeout*/) {
  fail_without_redis();
}

std::string sign(std::string_view /*secret*/, std::string_view /*message*/) {
  fail_without_redis();
}

bool is_signed(std::string_view /*secret*/, std::string_view /*message*/,
               std::string_view /*signature*/) {
  fail_without_redis();
}

}  // namespace kgen::cache

#endif
