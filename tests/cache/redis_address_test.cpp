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

}  // namespace
}  // namespace kgen::cache
