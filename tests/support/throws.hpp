#pragma once

#include <gmock/gmock.h>

/// Expects the statement to throw that type, with that text in its message.
#define KGEN_EXPECT_THROW(statement, Type, text) \
  EXPECT_THAT([&] { statement; }, ::testing::ThrowsMessage<Type>(::testing::HasSubstr(text)))
