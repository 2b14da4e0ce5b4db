/* Counts connections and cuts off those that dribble, which an idle timeout never catches. Every
 * deadline is equally long, so a list keeps them in order. Loop thread. */
#include "hookline/base/mem.h"
#include "internal.h"

#include <stdlib.h>
#include <sys/socket.h>

static int64_t loop_now_ms(const struct http_server *server)
{
    return (int64_t)uv_now(server->deadline_timer.loop);
}

static void on_deadline(uv_timer_t *timer)
{
    struct http_server *server = timer->data;
    while (!list_is_empty(&server->reading)) {
        struct http_connection *oldest =
            CONTAINER_OF(server->reading.next, struct http_connection, link);
        int64_t left_ms = oldest->deadline_ms - loop_now_ms(server);
        if (left_ms > 0) {
            uv_timer_start(timer, on_deadline, (uint64_t)left_ms, 0);
            return;
        }
        /* libmicrohttpd then sees the stream end, and cleans up as usual. */
        shutdown(oldest->socket, SHUT_RDWR);
        http_connection_stop_deadline(oldest);
    }
}

void http_connection_start_deadline(struct http_connection *connection)
{
    struct http_server *server = connection->server;
    connection->deadline_ms = loop_now_ms(server) + server->options.deadline_ms;
    list_remove(&connection->link);
    list_append(&server->reading, &connection->link);
    if (!uv_is_active((uv_handle_t *)&server->deadline_timer)) {
        uv_timer_start(&server->deadline_timer, on_deadline, (uint64_t)server->options.deadline_ms,
                       0);
    }
}

void http_connection_stop_deadline(struct http_connection *connection)
{
    list_remove(&connection->link);
}

struct http_connection *http_connection_of(struct MHD_Connection *handle)
{
    return MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static struct http_connection *open_connection(struct http_server *server,
                                               struct MHD_Connection *handle)
{
    struct http_connection *connection = mem_alloc(sizeof *connection);
    connection->server = server;
    connection->socket =
        MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    list_init(&connection->link);
    http_connection_start_deadline(connection);
    server->connections++;
    return connection;
}

static void close_connection(struct http_connection *connection)
{
    connection->server->connections--;
    http_listener_resume(connection->server);
    http_connection_stop_deadline(connection);
    free(connection);
}

void http_connection_on_change(void *context, struct MHD_Connection *handle, void **state,
                               enum MHD_ConnectionNotificationCode change)
{
    if (change == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = open_connection(context, handle);
    } else {
        close_connection(*state);
    }
}
