/* When a delivery dies of age, and when it is spared. */
#include "steps.h"

static bool expire_slice(struct store_held held)
{
    struct store_expire expire = {.cutoff_ms = clock_wall_ms(), .held = held};
    assert_int_equal(rig_run(&expire.request, STORE_EXPIRE), STORE_OK);
    return expire.more;
}

static void expire_after(int64_t step_ms)
{
    wall_clock_step(step_ms);
    assert_false(expire_slice((struct store_held){0}));
}

static void a_delivery_dies_at_its_max_age(void **state)
{
    (void)state;
    ADD_ENDPOINT(.id = "e", .policy = "short");
    struct receipt by_endpoint = POST(.endpoint = "e");
    struct receipt by_event = POST(.endpoint = "e", .policy = "default");
    int64_t start_ms = clock_wall_ms();
    park_all();
    assert_int_equal(store_summary(rig.store)->next_expiry_ms, start_ms + MINUTE_MS);

    expire_after(MINUTE_MS - 1);
    assert_totals(2, 0, 0, 0);
    expire_after(1);
    assert_fate(by_endpoint, "dead:expired/0");
    assert_fate(by_event, "pending/0");
    assert_false(rig_last_notice(NOTICE_DIED).attempted);
    rig_reopen();
    assert_int_equal(store_summary(rig.store)->next_expiry_ms, start_ms + HOUR_MS);
}

static void a_large_backlog_expires_in_slices(void **state)
{
    (void)state;
    post_copies((struct post){.url = URL}, MANY);
    rig_reopen();
    wall_clock_step(HOUR_MS);
    assert_true(expire_slice((struct store_held){0}));
    for (int round = 0; expire_slice((struct store_held){0}); round++) {
        assert_true(round < MANY);
    }
    assert_totals(0, 0, MANY, 0);
    assert_int_equal(store_summary(rig.store)->next_expiry_ms, NEVER_MS);
}

static void what_the_engine_holds_does_not_expire(void **state)
{
    (void)state;
    int64_t endpoint = ADD_ENDPOINT(.id = "e");
    POST(.endpoint = "e");
    park_all();
    POST(.endpoint = "e");
    int64_t held = first_due(endpoint).key;
    wall_clock_step(DAY_MS);
    expire_slice((struct store_held){&held, 1});
    assert_totals(2, 0, 0, 0);
}

static void a_fetch_expires_only_if_it_may(void **state)
{
    (void)state;
    struct store_fetch fetch = fetch_of(ADD_ENDPOINT(.id = "e"));
    struct receipt receipt = POST(.body = "old");
    park_all();
    wall_clock_step(DAY_MS);
    POST(.body = "new");
    park_all();
    fetch.may_expire = false;
    assert_fetches(&fetch, "old new");
    fetch.may_expire = true;
    assert_fetches(&fetch, "new");
    assert_fate(receipt, "dead:expired/0");
}

static void after_a_pause_a_delivery_gets_one_attempt(void **state)
{
    (void)state;
    int64_t endpoint = ADD_ENDPOINT(.id = "e");
    set_state("e", ENDPOINT_PAUSED);
    struct receipt receipt = POST(.body = "a");
    expire_after(DAY_MS);
    set_state("e", ENDPOINT_ACTIVE);
    expire_after(DAY_MS);
    struct store_delivery owed = first_due(endpoint);
    assert_int_equal(owed.expires_ms, NEVER_MS);

    settle(owed, DELIVERY_PENDING);
    expire_after(1);
    assert_fate(receipt, "dead:expired/1");
}

static void a_resume_spares_what_aged_unnoticed_during_the_pause(void **state)
{
    (void)state;
    int64_t endpoint = ADD_ENDPOINT(.id = "e");
    POST(.body = "fresh");
    park_all();
    POST(.body = "retry");
    settle(rig_last_notice(NOTICE_DIRECT).delivery, DELIVERY_PENDING);
    set_state("e", ENDPOINT_PAUSED);
    wall_clock_step(DAY_MS);
    set_state("e", ENDPOINT_ACTIVE);
    expire_after(1);
    assert_due(endpoint, "fresh retry");
}

static void nothing_expires_behind_an_ordering_key(void **state)
{
    (void)state;
    int64_t endpoint = ADD_ENDPOINT(.id = "e");
    struct receipt head = POST(.ordering_key = "k", .body = "1");
    POST(.ordering_key = "k", .body = "2");
    POST(.ordering_key = "k", .body = "3");
    park_all();
    expire_after(DAY_MS);
    expire_after(DAY_MS);
    assert_fate(head, "dead:expired/0");
    assert_due(endpoint, "2");
    assert_totals(2, 0, 1, 0);
}

static void a_raised_max_age_applies_to_what_is_waiting(void **state)
{
    (void)state;
    struct receipt receipt = POST(.url = URL);
    int64_t start_ms = clock_wall_ms();
    park_all();
    rig.rules.policies.items[0].max_age_ms = DAY_MS;
    rig_configure();
    expire_after(2 * HOUR_MS);
    assert_int_equal(store_summary(rig.store)->next_expiry_ms, start_ms + DAY_MS);
    expire_after(22 * HOUR_MS);
    assert_fate(receipt, "dead:expired/0");
}

static void a_deleted_endpoints_backlog_is_cancelled_however_old(void **state)
{
    (void)state;
    int64_t endpoint = ADD_ENDPOINT(.id = "e");
    post_copies((struct post){.endpoint = "e"}, MANY);
    rig_reopen();
    set_state("e", ENDPOINT_DELETED);
    wall_clock_step(DAY_MS);
    expire_slice((struct store_held){0});
    drain(endpoint);
    assert_totals(0, 0, 0, MANY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(a_delivery_dies_at_its_max_age),
        STORE_TEST(a_large_backlog_expires_in_slices),
        STORE_TEST(what_the_engine_holds_does_not_expire),
        STORE_TEST(a_fetch_expires_only_if_it_may),
        STORE_TEST(after_a_pause_a_delivery_gets_one_attempt),
        STORE_TEST(a_resume_spares_what_aged_unnoticed_during_the_pause),
        STORE_TEST(nothing_expires_behind_an_ordering_key),
        STORE_TEST(a_raised_max_age_applies_to_what_is_waiting),
        STORE_TEST(a_deleted_endpoints_backlog_is_cancelled_however_old),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
