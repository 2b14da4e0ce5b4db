/* Base64. OpenSSL encodes; its decoder needs padding and lets some faults pass. Any thread. */
#include "hookline/crypto/crypto.h"

#include "require.h"

#include <limits.h>
#include <openssl/evp.h>
#include <string.h>

static const char ALPHABET[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void crypto_append_base64(struct buf *out, const void *data, size_t size)
{
    crypto_require(size <= INT_MAX / 2);
    buf_reserve(out, (size + 2) / 3 * 4);
    out->size += (size_t)EVP_EncodeBlock((unsigned char *)out->data + out->size, data, (int)size);
}

static bool decode(struct buf *out, struct span text)
{
    size_t digits = 0;
    size_t padding = 0;
    uint32_t bits = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(ALPHABET, text.data[i], sizeof ALPHABET - 1);
        if (digit != NULL && padding == 0) {
            bits = bits << 6 | (uint32_t)(digit - ALPHABET);
            /* Every digit but the first of a group of four completes a byte. */
            size_t place = digits++ % 4;
            if (place > 0) {
                buf_append_char(out, (char)(bits >> (6 - 2 * place)));
            }
        } else if (text.data[i] == '=') {
            padding++;
        } else if (span_trim((struct span){&text.data[i], 1}).size > 0) {
            return false;
        }
    }
    return digits % 4 != 1 && padding <= (4 - digits % 4) % 4;
}

bool crypto_decode_base64(struct buf *out, struct span text)
{
    size_t start = out->size;
    buf_reserve(out, text.size / 4 * 3 + 2);
    if (!decode(out, text)) {
        buf_truncate(out, start);
        return false;
    }
    return true;
}
