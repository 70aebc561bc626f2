// What nearly every unit test includes.
#define GTEST_HAS_PTHREAD 1  // As its CMake package has it.
#include <gmock/gmock.h>

#include <random>

#include "precompiled.h"
