/* Which names get a series of their own. */
#include "hookline/base/mem.h"
#include "hookline/engine/series.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define SERIES_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static struct series_set set;

static int set_up(void **state)
{
    (void)state;
    series_init(&set);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    series_free(&set);
    return 0;
}

static void count(const char *name, enum outcome_class outcome, int64_t now_ms)
{
    struct series_sample sample = {name, NULL, outcome, outcome != OUTCOME_2XX};
    series_count(&set, &sample, now_ms);
}

/* Counts the names "0", "1" and so on. */
static void count_numbers(int names, enum outcome_class outcome, int64_t now_ms)
{
    for (int i = 0; i < names; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "%d", i);
        count(name, outcome, now_ms);
    }
}

static bool has_series(const char *name)
{
    LIST_EACH (link, &set.by_use) {
        if (strcmp(CONTAINER_OF(link, struct series, use_link)->name, name) == 0) {
            return true;
        }
    }
    return false;
}

TEST(the_rest_of_many_names_share_one_series)
{
    count_numbers(100000, OUTCOME_5XX, 0);
    assert_int_equal(set.by_name.count, SERIES_MAX);
    assert_int_equal(set.other[OUTCOME_5XX], 100000 - SERIES_MAX);
}

TEST(an_idle_name_gives_way)
{
    count_numbers(SERIES_MAX, OUTCOME_2XX, 0);
    count("0", OUTCOME_2XX, 1);
    count("new", OUTCOME_2XX, SERIES_IDLE_MS - 1);
    assert_false(has_series("new"));

    count("new", OUTCOME_2XX, SERIES_IDLE_MS);
    assert_true(has_series("new") && has_series("0") && !has_series("1"));
}

TEST(a_busy_name_gives_way_to_a_failing_one_unless_it_failed_lately)
{
    count_numbers(SERIES_MAX, OUTCOME_2XX, 0);
    count_numbers(SERIES_MAX - 1, OUTCOME_5XX, 0);
    count("first", OUTCOME_5XX, 1);
    count("second", OUTCOME_5XX, 1);
    assert_true(has_series("first") && !has_series("second"));

    count_numbers(SERIES_MAX - 1, OUTCOME_2XX, SERIES_IDLE_MS);
    count("second", OUTCOME_5XX, SERIES_IDLE_MS);
    assert_true(has_series("first") && has_series("second") && !has_series("0"));
}

TEST(the_shared_name_is_never_a_second_series)
{
    count(SERIES_OTHER, OUTCOME_2XX, 0);
    assert_false(has_series(SERIES_OTHER));
    assert_int_equal(set.other[OUTCOME_2XX], 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SERIES_TEST(the_rest_of_many_names_share_one_series),
        SERIES_TEST(an_idle_name_gives_way),
        SERIES_TEST(a_busy_name_gives_way_to_a_failing_one_unless_it_failed_lately),
        SERIES_TEST(the_shared_name_is_never_a_second_series),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
