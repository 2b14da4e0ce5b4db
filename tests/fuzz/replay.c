/* Drives a fuzz target without libFuzzer: it runs each file named, and then seeded changes of it.
 * Each input lies in a block of its exact size, so that the sanitizers see a read past its end. */
#include "fuzz.h"
#include "hookline/base/rng.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SEED_BYTES = 4096, CHANGES_PER_SEED = 300 };

/* Cuts one input in four short, and overwrites a byte with a random one or another of its own. */
static void run_changed(const uint8_t *seed, size_t seed_size, struct rng *rng)
{
    size_t size = rng_next(rng) % 4 == 0 ? 1 + rng_next(rng) % seed_size : seed_size;
    uint8_t *input = malloc(size);
    memcpy(input, seed, size);
    uint8_t byte = rng_next(rng) % 4 == 0 ? (uint8_t)rng_next(rng) : seed[rng_next(rng) % size];
    input[rng_next(rng) % size] = byte;
    LLVMFuzzerTestOneInput(input, size);
    free(input);
}

int main(int count, char **arguments)
{
    REQUIRE(count > 1);
    for (int i = 1; i < count; i++) {
        uint8_t seed[MAX_SEED_BYTES];
        FILE *file = fopen(arguments[i], "rb");
        REQUIRE(file != NULL);
        size_t size = fread(seed, 1, sizeof seed, file);
        fclose(file);
        LLVMFuzzerTestOneInput(seed, size);
        struct rng rng = {(uint64_t)i};
        for (int change = 0; size > 0 && change < CHANGES_PER_SEED; change++) {
            run_changed(seed, size, &rng);
        }
    }
    printf("%s: %d seeds and their changes passed\n", arguments[0], count - 1);
    return 0;
}
