#pragma once

#include <gmock/gmock.h>

#include <string>

#include "kgen/error.hpp"

namespace kgen::test {

/// Matches a function that throws an `E` whose message has `part`.
template <class E>
auto throws_with(const std::string& part) {
  return ::testing::ThrowsMessage<E>(::testing::HasSubstr(part));
}

}  // namespace kgen::test

/// The same, for a statement.
#define KGEN_EXPECT_THROW(statement, Type, text) \
  EXPECT_THAT([&] { statement; }, ::kgen::test::throws_with<Type>(text))
