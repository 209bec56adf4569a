#pragma once

#include <gmock/gmock.h>

#include "jaunt/error.hpp"

/// Expects `statement` to throw an InputError whose message contains `expected_substring`.
#define EXPECT_INPUT_ERROR(statement, expected_substring) \
  EXPECT_THAT([&] { statement; },                         \
              ::testing::ThrowsMessage<jaunt::InputError>(::testing::HasSubstr(expected_substring)))
