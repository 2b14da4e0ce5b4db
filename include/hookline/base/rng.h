/* A small seeded generator for jitter and simulations. Not for secrets. */
#pragma once

#include <stdint.h>

/* Any value of `state` is a valid seed. */
struct rng {
    uint64_t state;
};

uint64_t rng_next(struct rng *rng);

/* Uniform from `low` to `high`, both included. Gives `low` if `high` is below it. */
int64_t rng_between(struct rng *rng, int64_t low, int64_t high);
