/* The keys that sign, and those that rotations have replaced. Any thread. */
#include "hookline/model/endpoint.h"

#include "hookline/base/mem.h"
#include "hookline/base/number.h"

#include <stdlib.h>

void keyring_end_grace(struct keyring *keyring)
{
    free(keyring->previous_secret);
    free(keyring->previous_signing_key);
    for (size_t i = 0; i < keyring->older_count; i++) {
        free(keyring->older[i].secret);
        free(keyring->older[i].signing_key);
    }
    free(keyring->older);
    *keyring = (struct keyring){.secret = keyring->secret, .signing_key = keyring->signing_key};
}

void keyring_clear(struct keyring *keyring)
{
    keyring_end_grace(keyring);
    free(keyring->secret);
    free(keyring->signing_key);
    *keyring = (struct keyring){0};
}

struct keyring keyring_copy(const struct keyring *keyring)
{
    struct keyring copy = {
        .secret = mem_copy_text(keyring->secret),
        .signing_key = mem_copy_text(keyring->signing_key),
        .previous_secret = mem_copy_text(keyring->previous_secret),
        .previous_signing_key = mem_copy_text(keyring->previous_signing_key),
        .previous_until_ms = keyring->previous_until_ms,
    };
    for (size_t i = 0; i < keyring->older_count; i++) {
        keyring_add_old(&copy, keyring->older[i]);
    }
    return copy;
}

void keyring_add_old(struct keyring *keyring, struct old_keys keys)
{
    keys.secret = mem_copy_text(keys.secret);
    keys.signing_key = mem_copy_text(keys.signing_key);
    if (keyring->previous_secret == NULL) {
        keyring->previous_secret = keys.secret;
        keyring->previous_signing_key = keys.signing_key;
        keyring->previous_until_ms = keys.until_ms;
    } else {
        keyring->older = mem_resize(keyring->older, keyring->older_count + 1, sizeof keys);
        keyring->older[keyring->older_count++] = keys;
    }
}

struct keys_in_grace keyring_in_grace(const struct keyring *keyring, int64_t now_ms)
{
    struct keys_in_grace found = {.count = 0};
    if (keyring->previous_secret != NULL && now_ms < keyring->previous_until_ms) {
        found.items[found.count++] = (struct old_keys){
            keyring->previous_secret, keyring->previous_signing_key, keyring->previous_until_ms};
    }
    for (size_t i = 0; i < keyring->older_count && found.count < KEYRING_MAX_OLD; i++) {
        if (now_ms < keyring->older[i].until_ms) {
            found.items[found.count++] = keyring->older[i];
        }
    }
    return found;
}

int64_t keyring_grace_ends_ms(const struct keyring *keyring)
{
    int64_t last_ms = keyring->previous_until_ms;
    for (size_t i = 0; i < keyring->older_count; i++) {
        last_ms = number_max(last_ms, keyring->older[i].until_ms);
    }
    return last_ms;
}
