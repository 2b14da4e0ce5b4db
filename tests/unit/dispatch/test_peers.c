/* How long a peer keeps its cache of addresses and TLS sessions. */
#include "../../../src/dispatch/sender/peers.h"

#include "hookline/base/clock.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static const int64_t MINUTE_US = MINUTE_MS * 1000;

static struct transfer_commons commons;
static struct peers peers;

/* While this one runs, its cache is not freed, so no other can have the same address. */
static struct transfer *first;

static struct transfer *begin(int64_t started_us)
{
    struct transfer *transfer = transfer_new(&commons);
    transfer->attempt.started_us = started_us;
    peers_advise(&peers, transfer);
    return transfer;
}

static void end(struct transfer *transfer, CURLcode code)
{
    transfer->attempt.code = code;
    transfer->attempt.sends = code == CURLE_OK;
    peers_learn(&peers, transfer);
    transfer_free(transfer);
}

static bool has_first_cache_at(int64_t started_us)
{
    struct transfer *transfer = begin(started_us);
    bool is_same = transfer->attempt.cache == first->attempt.cache;
    end(transfer, CURLE_OK);
    return is_same;
}

static int set_up(void **state)
{
    (void)state;
    peers_init(&peers, 4);
    first = begin(0);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    end(first, CURLE_OK);
    peers_free(&peers);
    return 0;
}

static void a_cache_lasts_an_hour_however_busy_its_peer(void **state)
{
    (void)state;
    assert_true(has_first_cache_at(59 * MINUTE_US));
    assert_false(has_first_cache_at(61 * MINUTE_US));
}

static void an_old_cache_is_dropped_with_no_transfer(void **state)
{
    (void)state;
    peers_drop_old_caches(&peers, 59 * MINUTE_US);
    assert_true(has_first_cache_at(0));
    peers_drop_old_caches(&peers, 61 * MINUTE_US);
    assert_false(has_first_cache_at(0));
}

static void a_handshake_that_hangs_ends_the_session(void **state)
{
    (void)state;
    end(begin(0), CURLE_COULDNT_CONNECT);
    assert_true(has_first_cache_at(0));
    end(begin(0), CURLE_OPERATION_TIMEDOUT);
    assert_false(has_first_cache_at(0));
}

#define PEERS_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        PEERS_TEST(a_cache_lasts_an_hour_however_busy_its_peer),
        PEERS_TEST(an_old_cache_is_dropped_with_no_transfer),
        PEERS_TEST(a_handshake_that_hangs_ends_the_session),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
