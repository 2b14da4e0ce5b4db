/* Which of the sockets that a transfer dialled becomes its connection, with the test in libcurl's
 * part. */
#include "dispatch/transfer.h"

#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static const struct curl_sockaddr TCP = {.family = AF_INET, .socktype = SOCK_STREAM};

static struct sockaddr_in local_end(int descriptor)
{
    struct sockaddr_in address = {0};
    socklen_t size = sizeof address;
    assert_int_equal(getsockname(descriptor, (struct sockaddr *)&address, &size), 0);
    return address;
}

static int listen_on_loopback(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(listener, 8), 0);
    return listener;
}

static int dial(struct transfer *transfer, int listener)
{
    struct curl_sockaddr kind = TCP;
    struct sockaddr_in address = local_end(listener);
    int descriptor = connecting_on_open(transfer, CURLSOCKTYPE_IPCXN, &kind);
    assert_int_equal(connect(descriptor, (struct sockaddr *)&address, sizeof address), 0);
    return descriptor;
}

static bool is_shut_down(int descriptor)
{
    char byte = 0;
    return recv(descriptor, &byte, 1, MSG_DONTWAIT) == 0;
}

/* The losers stay open here, as if their numbers had gone to other connections. */
static void only_the_winner_of_a_race_is_adopted(void **state)
{
    (void)state;
    uv_loop_t loop;
    assert_int_equal(uv_loop_init(&loop), 0);
    struct transfer_commons commons = {0};
    struct sockets sockets;
    sockets_init(&sockets, &loop, NULL);
    struct transfer *transfer = transfer_new(&commons);
    transfer->sockets = &sockets;
    transfer->attempt.proxied = true; /* so that the address rules have no say */

    int listener = listen_on_loopback();
    int dialled[3];
    for (int i = 0; i < 3; i++) {
        dialled[i] = dial(transfer, listener);
    }
    char loopback[] = "127.0.0.1";
    assert_int_equal(connecting_on_ready(transfer, loopback, loopback,
                                         ntohs(local_end(listener).sin_port),
                                         ntohs(local_end(dialled[1]).sin_port)),
                     CURL_PREREQFUNC_OK);

    sockets_retire_silent(&sockets, transfer->peer, 0, uv_now(&loop));
    for (int i = 0; i < 3; i++) {
        assert_int_equal(is_shut_down(dialled[i]), i == 1);
        sockets_on_close(&sockets, dialled[i]);
    }
    close(listener);
    transfer_free(transfer);
    sockets_free(&sockets);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_the_winner_of_a_race_is_adopted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
