/* Digests against published vectors, base64, and randomness. */
#include "../base/support.h"
#include "hookline/base/text.h"
#include "hookline/crypto/crypto.h"

#include <pthread.h>

#define ABC_SHA256 "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

static void expect_digest(struct crypto_digest digest, const char *expected)
{
    struct buf hex = {0};
    text_append_hex(&hex, digest.bytes, sizeof digest.bytes);
    assert_string_equal(hex.data, expected);
    buf_free(&hex);
}

TEST(sha256_matches_fips_180)
{
    const struct span parts[] = {span_of("a"), span_of(NULL), span_of("bc")};
    expect_digest(crypto_sha256(parts, COUNT_OF(parts)), ABC_SHA256);
    expect_digest(crypto_sha256(NULL, 0),
                  "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
}

TEST(hmac_matches_rfc_4231)
{
    const struct span parts[] = {span_of("what do ya "), span_of(NULL),
                                 span_of("want for nothing?")};
    expect_digest(crypto_hmac_sha256(span_of("Jefe"), parts, COUNT_OF(parts)),
                  "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");

    char long_key[131];
    memset(long_key, 0xaa, sizeof long_key);
    struct span text = span_of("Test Using Larger Than Block-Size Key - Hash Key First");
    expect_digest(crypto_hmac_sha256((struct span){long_key, sizeof long_key}, &text, 1),
                  "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54");
}

TEST(an_empty_key_is_not_the_previous_key)
{
    crypto_hmac_sha256(span_of("someone else's"), NULL, 0);
    expect_digest(crypto_hmac_sha256(span_of(NULL), NULL, 0),
                  "b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad");
}

static void *hash_repeatedly(void *digest)
{
    for (int i = 0; i < 1000; i++) {
        *(struct crypto_digest *)digest = crypto_sha256(&BYTES("abc"), 1);
    }
    return NULL;
}

/* Under LeakSanitizer this also shows that a thread's contexts end with it. */
TEST(threads_hash_apart)
{
    pthread_t threads[4];
    struct crypto_digest digests[COUNT_OF(threads)];
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        pthread_create(&threads[i], NULL, hash_repeatedly, &digests[i]);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        pthread_join(threads[i], NULL);
        expect_digest(digests[i], ABC_SHA256);
    }
}

TEST(equality_needs_every_byte)
{
    assert_true(crypto_equals(span_of("token"), span_of("token")));
    assert_true(crypto_equals(span_of(NULL), span_of("")));
    assert_false(crypto_equals(span_of("token"), span_of("tokem")));
    assert_false(crypto_equals(span_of("token"), BYTES("token\0")));
    assert_false(crypto_equals(span_of("token"), span_of(NULL)));
}

static void expect_decoded(const char *text, struct span expected)
{
    struct buf out = {0};
    assert_true(crypto_decode_base64(&out, span_of(text)));
    assert_int_equal(out.size, expected.size);
    assert_memory_equal(out.data, expected.data, expected.size);
    buf_free(&out);
}

TEST(base64_matches_rfc_4648)
{
    static const char *const ENCODED[] = {"",         "Zg==",     "Zm8=",    "Zm9v",
                                          "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"};
    for (size_t size = 0; size < COUNT_OF(ENCODED); size++) {
        struct buf out = {0};
        crypto_append_base64(&out, "foobar", size);
        assert_string_equal(out.data, ENCODED[size]);
        expect_decoded(ENCODED[size], (struct span){"foobar", size});
        buf_free(&out);
    }
    expect_decoded(" Zm9v\r\nYg\n", span_of("foob"));
}

TEST(bad_base64_appends_nothing)
{
    static const char *const TEXTS[] = {
        "Z", "Zm9vY", "Zm9v=", "Zg===", "Zg==Zg==", "=", "Zm-_", "Zm9é"};
    struct buf out = {0};
    buf_append_text(&out, "kept");
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
        assert_false(crypto_decode_base64(&out, span_of(TEXTS[i])));
    }
    assert_false(crypto_decode_base64(&out, BYTES("Zm9\0")));
    assert_string_equal(out.data, "kept");
    assert_int_equal(out.size, 4);
    buf_free(&out);
}

TEST(any_bytes_survive_base64)
{
    struct rng rng = {10};
    char bytes[300];
    for (size_t size = 1; size <= sizeof bytes; size++) {
        bytes[size - 1] = (char)rng_next(&rng);
        struct buf text = {0};
        crypto_append_base64(&text, bytes, size);
        expect_decoded(text.data, (struct span){bytes, size});
        buf_free(&text);
    }
}

TEST(secrets_are_32_fresh_bytes)
{
    char *first = crypto_new_secret("whsec_");
    char *second = crypto_new_secret("whsec_");
    assert_string_not_equal(first, second);
    assert_memory_equal(first, "whsec_", 6);
    struct buf key = {0};
    assert_true(crypto_decode_base64(&key, span_of(first + 6)));
    assert_int_equal(key.size, 32);
    buf_free(&key);
    free(first);
    free(second);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sha256_matches_fips_180),
        cmocka_unit_test(hmac_matches_rfc_4231),
        cmocka_unit_test(an_empty_key_is_not_the_previous_key),
        cmocka_unit_test(threads_hash_apart),
        cmocka_unit_test(equality_needs_every_byte),
        cmocka_unit_test(base64_matches_rfc_4648),
        cmocka_unit_test(bad_base64_appends_nothing),
        cmocka_unit_test(any_bytes_survive_base64),
        cmocka_unit_test(secrets_are_32_fresh_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
