/* Arithmetic that many modules share. Any thread. */
#pragma once

#include <stdint.h>

static inline int64_t number_min(int64_t left, int64_t right)
{
    return left < right ? left : right;
}

static inline int64_t number_max(int64_t left, int64_t right)
{
    return left > right ? left : right;
}
