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

/* Orders two int64_t values, for qsort and bsearch. */
static inline int number_compare(const void *left, const void *right)
{
    int64_t first = *(const int64_t *)left;
    int64_t second = *(const int64_t *)right;
    return (first > second) - (first < second);
}
