/* The SplitMix64 generator. The owner's thread only. */
#include "hookline/base/rng.h"

uint64_t rng_next(struct rng *rng)
{
    rng->state += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t bits = rng->state;
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

int64_t rng_between(struct rng *rng, int64_t low, int64_t high)
{
    if (high <= low) {
        return low;
    }
    /* Drawing again, rather than taking a remainder, keeps every value equally likely. */
    uint64_t width = (uint64_t)high - (uint64_t)low;
    uint64_t draw = 0;
    do {
        draw = rng_next(rng) >> __builtin_clzll(width);
    } while (draw > width);
    return (int64_t)((uint64_t)low + draw);
}
