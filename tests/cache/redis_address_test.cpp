#include "cache/remote/redis_address.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "kgen/error.hpp"

namespace kgen::cache {
namespace {

using ::testing::FieldsAre;

TEST(RedisUrl, IsReadInEachForm) {
  EXPECT_THAT(RedisAddress::parse("redis://cache"), FieldsAre("cache", 6379, 0, "", ""));
  EXPECT_THAT(RedisAddress::parse("redis://cache:7000/"), FieldsAre("cache", 7000, 0, "", ""));
  EXPECT_THAT(RedisAddress::parse("redis://:p@h:1/2"), FieldsAre("h", 1, 2, "", "p"));
  EXPECT_THAT(RedisAddress::parse("valkey://u:a@b/c:d@h:1"), FieldsAre("h", 1, 0, "u", "a@b/c:d"));
  EXPECT_THAT(RedisAddress::parse("redis://u:%zz%40@[::1]"),
              FieldsAre("::1", 6379, 0, "u", "%zz@"));
  EXPECT_THAT(RedisAddress::parse("redis://[::1]:5"), FieldsAre("::1", 5, 0, "", ""));
}

TEST(RedisUrl, IsRefusedWithoutBeingQuoted) {
  for (const char* url :
       {"hunter2", "http://u:hunter2@h", "rediss://u:hunter2@h", "redis://u:hunter2",
        "redis://u:hunter2@", "redis://u:hunter2@h:0", "redis://u:hunter2@h/x",
        "redis://u:hunter2@h h", "redis://u:hunter2:6379"}) {
    EXPECT_THAT([&] { RedisAddress::parse(url); },
                ::testing::ThrowsMessage<InvalidArgument>(AllOf(
                    ::testing::HasSubstr("KGEN_REMOTE"), Not(::testing::HasSubstr("hunter2")))))
        << url;
  }
}

TEST(Redirect, KeepsTheLoginAndChangesTheNode) {
  const RedisAddress from = RedisAddress::parse("redis://me:secret@first:1");
  const Redirect moved = Redirect::parse("MOVED 3999 ::1:7001", from).value();
  EXPECT_EQ(moved.node.label(), "::1:7001");
  EXPECT_EQ(moved.node.password, "secret");
  EXPECT_FALSE(moved.asking);
  const Redirect asked = Redirect::parse("ASK 3999 :7002", from).value();
  EXPECT_EQ(asked.node.label(), "first:7002");
  EXPECT_TRUE(asked.asking);
  for (const char* error :
       {"", "ERR 1 a:1", "MOVED 1", "MOVED 1 a", "MOVED 1 ?:1", "MOVED 1 a:0"}) {
    EXPECT_FALSE(Redirect::parse(error, from)) << error;
  }
}

}  // namespace
}  // namespace kgen::cache
