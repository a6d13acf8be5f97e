// Against a real redis-server on loopback.
#include "cache/remote/remote.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include "cache/remote/redis.hpp"
#include "tests/runtime/engine/engine_fixture.hpp"

namespace kgen::runtime {
namespace {

int free_loopback_port() {
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  EXPECT_EQ(bind(probe, reinterpret_cast<sockaddr*>(&address), size), 0);
  getsockname(probe, reinterpret_cast<sockaddr*>(&address), &size);
  close(probe);
  return ntohs(address.sin_port);
}

class Remote : public EngineTest {
 protected:
  void SetUp() override {
#ifndef KGEN_HAS_REDIS
    GTEST_SKIP() << "this build has no Redis tier";
#endif
    if (test::Child::running({"sh", "-c", "command -v redis-server >/dev/null"}).wait() != 0) {
      GTEST_SKIP() << "there is no redis-server";
    }
    server_.emplace(test::Child::running(
        {"redis-server", "--bind", "127.0.0.1", "--port", std::to_string(port_), "--requirepass",
         "hunter2", "--save", "", "--dir", scratch_.path(), "--logfile", "log"}));
    for (int tries = 0; tries < 1000 && !answers(); ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    options_.remote = url(":hunter2");
    options_.remote_secret = "secret";
    options_.cache_dir = "off";
    options_.log_level = LogLevel::Warn;
  }

  void TearDown() override {
    EXPECT_THAT(log_, ::testing::Each(Not(HasSubstr("hunter"))));
  }

  std::string url(std::string_view login) const {
    return fmt::format("redis://{}@127.0.0.1:{}/3", login, port_);
  }

  std::vector<std::string> command(const std::vector<std::string_view>& words) const {
    return cache::redis_command(cache::RedisAddress::parse(url(":hunter2")), words,
                                std::chrono::seconds(10));
  }

  bool answers() const {
    try {
      return command({"ECHO", "up"}).size() == 1;
    } catch (const Unavailable&) {
      return false;
    }
  }

  std::string name_of_kernel(int number) const {
    return "kgen:" + start()->key_of(numbered_request(number).program, kHopper).digest.hex();
  }

  /// Several kernels compile at the cost of one warning.
  void expect_one_failure(const std::string& cause) {
    const auto engine = start();
    for (int number = 0; number < 5; ++number) EXPECT_EQ(ask(*engine, number), Origin::Compiled);
    EXPECT_EQ(engine->counters().read().remote_failures, 5);
    EXPECT_THAT(log_, ElementsAre(AllOf(HasSubstr("127.0.0.1"), HasSubstr(cause))));
  }

  int port_ = free_loopback_port();
  std::optional<test::Child> server_;
};

TEST_F(Remote, SharesKernelsAndFillsTheDisk) {
  EXPECT_EQ(ask(*start(), 1), Origin::Compiled);
  options_.cache_dir = cache_;
  const auto engine = start();
  EXPECT_EQ(ask(*engine, 1), Origin::Remote);
  EXPECT_EQ(engine->counters().read().remote_hits, 1);
  EXPECT_EQ(ask(*start(), 1), Origin::Disk);
  EXPECT_THAT(log_, IsEmpty());
}

TEST_F(Remote, GivesAnotherCompilersCodeOnlyToAMachineWithNone) {
  ask(*start(), 1, Target::sm(80));
  compiler_.version = "";
  EXPECT_EQ(ask(*start(), 1, Target::sm(86)), Origin::Remote);
  compiler_.version = "fake 2";
  EXPECT_EQ(ask(*start(), 1, Target::sm(80)), Origin::Compiled);
}

TEST_F(Remote, IsFilledByBuildingFromAWarmDisk) {
  options_.cache_dir = cache_;
  ask(*start(), 1);
  command({"FLUSHDB"});
  EXPECT_EQ(start()->build(numbered_request(1), kHopper).origin, Origin::Disk);
  options_.cache_dir = "off";
  EXPECT_EQ(ask(*start(), 1), Origin::Remote);
}

TEST_F(Remote, SignsWithHmacSha256) {
  // Case 2 of RFC 4231.
  EXPECT_EQ(cache::sign("Jefe", "what do ya want for nothing?").substr(0, 8),
            "\x5b\xdc\xc1\x46\xbf\x60\x75\x4e");
}

TEST_F(Remote, NeverLoadsAnEntryWithoutItsSignature) {
  const auto stored = [&](int number) {
    command({"FLUSHDB"});
    ask(*start(), number);
    return command({"HVALS", name_of_kernel(number)}).at(0);
  };
  const std::string good = stored(1);
  const std::string another_keys = stored(2);
  options_.remote_secret = "another secret";
  const std::string another_fleets = stored(1);
  options_.remote_secret = "secret";
  std::string flipped = good;
  flipped.back() ^= 1;

  for (const std::string& forged : {good.substr(cache::kSignatureBytes), flipped, another_keys,
                                    another_fleets, std::string()}) {
    command({"HSET", name_of_kernel(1), compiler_.version, forged});
    const auto engine = start();
    EXPECT_EQ(ask(*engine, 1), Origin::Compiled);
    EXPECT_EQ(engine->counters().read().remote_rejected, 1);
    EXPECT_EQ(ask(*start(), 1), Origin::Remote);
  }
}

TEST_F(Remote, IsNotUsedWithoutASecret) {
  options_.remote_secret = "";
  EXPECT_EQ(ask(*start(), 1), Origin::Compiled);
  EXPECT_THAT(command({"KEYS", "*"}), IsEmpty());
  EXPECT_THAT(log_, ElementsAre(HasSubstr("KGEN_REMOTE_SECRET")));
}

TEST_F(Remote, AReadOnlyAccountIsStillServed) {
  ask(*start(), 1);
  command({"ACL", "SETUSER", "reader", "on", ">hunter@3", "~*", "+@read", "+select"});
  options_.remote = url("reader:hunter%403");
  const auto engine = start();
  EXPECT_EQ(ask(*engine, 2), Origin::Compiled);
  EXPECT_EQ(ask(*engine, 1), Origin::Remote);
  EXPECT_THAT(log_, ElementsAre(HasSubstr("NOPERM")));
}

TEST_F(Remote, AWrongPasswordCostsOneWarning) {
  options_.remote = url(":hunter3");
  expect_one_failure("WRONGPASS");
}

TEST_F(Remote, ADeadServerCostsOneWarning) {
  server_.reset();
  expect_one_failure("refused");
}

TEST_F(Remote, AStalledServerCostsOneTimeout) {
  server_->signal(SIGSTOP);
  expect_one_failure("took over 500 ms");
}

TEST_F(Remote, AServerThatStallsDuringACompileCostsOneTimeout) {
  compiler_.while_compiling = [this] { server_->signal(SIGSTOP); };
  const auto engine = start();
  for (int number = 0; number < 3; ++number) EXPECT_EQ(ask(*engine, number), Origin::Compiled);
  EXPECT_THAT(log_, ElementsAre(HasSubstr("took over 500 ms")));
}

TEST_F(Remote, IsTriedAgainAfterItsRest) {
  constexpr std::chrono::milliseconds kRest{50};
  cache::RemoteCache remote(cache::RedisAddress::parse(*options_.remote), "secret", kRest);
  const cache::Key key("key");
  remote.store(key, {"key", "producer", std::string(1 << 20, 'x')});
  server_->signal(SIGSTOP);
  EXPECT_EQ(remote.find(key, "producer").miss, cache::Miss::Unreadable);
  server_->signal(SIGCONT);
  std::this_thread::sleep_for(2 * kRest);
  EXPECT_TRUE(remote.find(key, "producer").entry);
}

}  // namespace
}  // namespace kgen::runtime
