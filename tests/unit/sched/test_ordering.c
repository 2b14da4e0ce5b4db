/* Ordering keys. The referee checks the order of every send. */
#include "sim.h"

TEST(order_holds_through_failures_and_crashes)
{
    struct receiver flaky = {10, 40, 20, 500, NULL};
    for (uint64_t seed = 0; seed < 30; seed++) {
        struct sim *sim = sim_new(seed, "");
        struct site *site = sim_add_site(sim, 0, flaky);
        for (int i = 1; i <= 400; i++) {
            int key = (int)rng_between(&sim->rng, 1, SIM_ORDERING_KEYS);
            sim_post(sim, (struct delivery){.site = site, .ordering_key = key});
            sim_run(sim, rng_between(&sim->rng, 0, 30));
            if (i % 150 == 0) {
                sim_crash(sim);
            }
        }
        sim_finish(sim);
        assert_int_equal(site->delivered, 400);
        assert_true(site->meter.sends > 440 && site->meter.peak_in_flight > 1);
        sim_free(sim);
    }
}

TEST(a_failing_delivery_holds_up_only_its_own_key_until_it_dies)
{
    struct sim *sim = sim_new(1, "policy.default.schedule=1m policy.default.jitter=none");
    struct site *site = sim_add_site(sim, 0, (struct receiver){10, 0, 100, 500, NULL});
    struct delivery *failing = sim_post(sim, (struct delivery){.site = site, .ordering_key = 1});
    struct delivery *next = sim_post(sim, (struct delivery){.site = site, .ordering_key = 1});
    struct delivery *other = sim_post(sim, (struct delivery){.site = site, .ordering_key = 2});
    sim_run(sim, MINUTE_MS);
    assert_int_equal(other->sends, 1);
    assert_int_equal(next->sends, 0);
    sim_run(sim, SECOND_MS);
    assert_int_equal(failing->state, DELIVERY_DEAD);
    assert_int_equal(next->sends, 1);
    sim_free(sim);
}

TEST(the_next_waits_for_a_cancelled_delivery_that_is_still_in_flight)
{
    struct sim *sim = sim_new(1, "");
    struct site *site = sim_add_site(sim, 0, (struct receiver){.latency_ms = 500});
    struct delivery *first = sim_post(sim, (struct delivery){.site = site, .ordering_key = 1});
    struct delivery *next = sim_post(sim, (struct delivery){.site = site, .ordering_key = 1});
    sim_run(sim, 100);
    sim_cancel(sim, first);
    sim_run(sim, 300);
    assert_int_equal(next->sends, 0);
    sim_run(sim, 200);
    assert_int_equal(next->sends, 1);
    sim_free(sim);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(order_holds_through_failures_and_crashes),
        cmocka_unit_test(a_failing_delivery_holds_up_only_its_own_key_until_it_dies),
        cmocka_unit_test(the_next_waits_for_a_cancelled_delivery_that_is_still_in_flight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
