/* Keys, ids and the seeded generator. */
#include "hookline/base/id.h"
#include "support.h"

TEST(keys_grow_whatever_the_clock_does)
{
    int64_t key = id_next_key(0, 1000);
    assert_int_equal(key, INT64_C(1000) << ID_COUNTER_BITS);
    assert_int_equal(id_next_key(key, 1000), key + 1);
    assert_int_equal(id_next_key(key, 5), key + 1);
    assert_int_equal(id_next_key(key, 1001), id_first_key_at(1001));

    int64_t upper_half = key + (1 << (ID_COUNTER_BITS - 1));
    assert_int_equal(id_next_key(upper_half - 2, 1000), upper_half - 1);
    assert_int_equal(id_next_key(upper_half - 1, 1000), id_first_key_at(1001));
    assert_int_equal(id_first_key_at(INT64_MIN), 0);
    assert_true(id_first_key_at(INT64_MAX) > INT64_MAX / 2);
}

TEST(ids_have_a_prefix_and_a_fixed_width)
{
    assert_string_equal(id_format(ID_EVENT, 0xab, 0xc).text, "evt_00000000000000ab0000000c");
    assert_string_equal(id_format(ID_DELIVERY, 1, 9).text, "dlv_0000000000000001");
    assert_string_equal(id_format(ID_ENDPOINT, INT64_MAX, 0).text, "ep_7fffffffffffffff");
    assert_string_equal(id_format(ID_REPLAY, 16, 0).text, "rpl_0000000000000010");
}

TEST(ids_read_back_and_sort_like_their_keys)
{
    struct rng rng = {6};
    for (int round = 0; round < 1000; round++) {
        int64_t key = rng_between(&rng, 1, INT64_MAX);
        uint32_t nonce = (uint32_t)rng_next(&rng);
        struct id_text id = id_format(ID_EVENT, key, nonce);
        int64_t parsed_key = 0;
        uint32_t parsed_nonce = 0;
        assert_true(id_parse(ID_EVENT, id.text, &parsed_key, &parsed_nonce));
        assert_int_equal(parsed_key, key);
        assert_int_equal(parsed_nonce, nonce);
        assert_true(strcmp(id_format(ID_EVENT, key - 1, UINT32_MAX).text, id.text) < 0);
    }
}

TEST(other_texts_are_not_ids)
{
    static const char *const TEXTS[] = {
        "",
        "dlv_",
        "dlv_1",
        "rpl_0000000000000001",
        "dlv_00000000000000011",
        "dlv_000000000000000A",
        "dlv_8000000000000000",
        "dlv_-000000000000001",
    };
    int64_t key = 0;
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
        assert_false(id_parse(ID_DELIVERY, TEXTS[i], &key, NULL));
    }
    assert_false(id_parse(ID_EVENT, "evt_0000000000000001", &key, NULL));
    assert_true(id_parse(ID_DELIVERY, "dlv_000000000000000a", &key, NULL));
}

TEST(the_generator_is_splitmix64)
{
    struct rng rng = {0};
    assert_int_equal(rng_next(&rng), UINT64_C(0xe220a8397b1dcdaf));
    assert_int_equal(rng_next(&rng), UINT64_C(0x6e789e6aa1b965f4));
}

TEST(draws_cover_their_range_evenly)
{
    struct rng rng = {7};
    int counts[5] = {0};
    for (int round = 0; round < 10000; round++) {
        int64_t draw = rng_between(&rng, -2, 2);
        assert_in_range(draw + 2, 0, 4);
        counts[draw + 2]++;
    }
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        assert_in_range(counts[i], 1800, 2200);
    }
    assert_int_equal(rng_between(&rng, 3, 3), 3);
    assert_int_equal(rng_between(&rng, 3, -3), 3);
    assert_int_not_equal(rng_between(&rng, INT64_MIN, INT64_MAX), INT64_MIN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_grow_whatever_the_clock_does),
        cmocka_unit_test(ids_have_a_prefix_and_a_fixed_width),
        cmocka_unit_test(ids_read_back_and_sort_like_their_keys),
        cmocka_unit_test(other_texts_are_not_ids),
        cmocka_unit_test(the_generator_is_splitmix64),
        cmocka_unit_test(draws_cover_their_range_evenly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
