/* One request's life: head, body, a pause until its answer is ready, and the end. Loop thread. */
#include "hookline/base/check.h"
#include "hookline/base/mem.h"
#include "internal.h"

#include <stdlib.h>
#include <string.h>

/* Closing on a client that is still sending resets the connection, and it may never see why. So a
 * refused body is read and dropped, up to this size. */
enum { MAX_DISCARD_BYTES = 32 * 1024 * 1024 };

/* When memory for bodies is short, a client that holds some has this long to make progress. */
enum { HOLDING_GRACE_MS = 5000 };

/* Suspending a connection costs three system calls, so a request whose answer is due within this
 * time is left for libmicrohttpd to ask about in each run. */
enum { MAX_POLLED_MS = 20 };

struct http_request {
    struct http_server *server;
    struct http_connection *connection;
    struct MHD_Connection *handle; /* NULL once it is abandoned, as is `path` */
    const char *path;
    char *method;
    struct buf parameters; /* see http_head_parameters */
    void *state;

    struct buf body;
    bool is_compressed;     /* until the whole body is inflated */
    struct http_gzip *gzip; /* meanwhile, with what was received */
    size_t held_bytes;      /* its share of the server's `body_bytes` */
    size_t max_body_bytes;
    size_t discarded_bytes;
    size_t progress_bytes; /* since the deadline was last renewed */

    struct list link; /* in one of the server's lists while the answer is awaited */
    bool is_suspended;
    uint64_t polled_until_ms; /* on the loop's clock; 0 unless the answer is to be prompt */

    struct buf headers; /* of the answer: names and values, each ended by a NUL */
    struct MHD_Response *response;
    int status; /* 0 until it is answered */
    bool sent_whole;
};

/* The head is in the connection's memory, which a polled request may outlive. */
static void check_head_is_kept(const struct http_request *request)
{
    CHECK(request->polled_until_ms == 0);
}

const char *http_request_method(const struct http_request *request)
{
    return request->method;
}

const char *http_request_path(const struct http_request *request)
{
    check_head_is_kept(request);
    return request->path;
}

void http_request_skip_path(struct http_request *request, size_t size)
{
    request->path += size;
}

struct http_peer http_request_peer(const struct http_request *request)
{
    check_head_is_kept(request);
    const struct sockaddr *address =
        MHD_get_connection_info(request->handle, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    struct http_peer peer = {"unix"};
    if (address != NULL && address->sa_family != AF_UNIX) {
        (void)uv_ip_name(address, peer.text, sizeof peer.text);
    }
    return peer;
}

const char *http_request_header(const struct http_request *request, const char *name)
{
    check_head_is_kept(request);
    return MHD_lookup_connection_value(request->handle, MHD_HEADER_KIND, name);
}

void http_request_join_headers(const struct http_request *request, const char *name,
                               struct buf *out)
{
    check_head_is_kept(request);
    http_head_join(request->handle, name, out);
}

void http_request_list_headers(const struct http_request *request, const char *prefix,
                               struct buf *out)
{
    check_head_is_kept(request);
    http_head_list(request->handle, prefix, out);
}

bool http_request_parameter(const struct http_request *request, size_t index,
                            struct http_parameter *parameter)
{
    size_t offset = 0;
    for (size_t i = 0; offset < request->parameters.size; i++) {
        const char *name = request->parameters.data + offset;
        const char *value = name + strlen(name) + 1;
        if (i == index) {
            *parameter = (struct http_parameter){name, value};
            return true;
        }
        offset += strlen(name) + strlen(value) + 2;
    }
    return false;
}

void http_request_limit_body(struct http_request *request, size_t max_bytes)
{
    request->max_body_bytes = max_bytes;
}

void http_request_inflate_body(struct http_request *request)
{
    request->is_compressed = true;
}

static uint64_t loop_now_ms(const struct http_request *request)
{
    return uv_now(request->server->pump.loop);
}

void http_request_expect_prompt_answer(struct http_request *request)
{
    request->polled_until_ms = loop_now_ms(request) + MAX_POLLED_MS;
}

void http_request_add_header(struct http_request *request, const char *name, const char *value)
{
    buf_append(&request->headers, name, strlen(name) + 1);
    buf_append(&request->headers, value, strlen(value) + 1);
}

static struct MHD_Response *with_headers(struct MHD_Response *response, const char *content_type,
                                         const struct buf *headers)
{
    if (response == NULL) {
        abort(); /* out of memory, as in mem.h */
    }
    if (content_type != NULL) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    }
    for (size_t offset = 0; offset < headers->size;) {
        const char *name = headers->data + offset;
        const char *value = name + strlen(name) + 1;
        MHD_add_response_header(response, name, value);
        offset += strlen(name) + strlen(value) + 2;
    }
    return response;
}

static void suspend(struct http_request *request)
{
    list_remove(&request->link);
    list_append(&request->server->suspended, &request->link);
    request->is_suspended = true;
    MHD_suspend_connection(request->handle);
}

static void resume(struct http_request *request)
{
    request->is_suspended = false;
    list_remove(&request->link);
    MHD_resume_connection(request->handle);
    http_pump_soon(request->server);
}

static void answer(struct http_request *request, int status, const char *content_type,
                   struct MHD_Response *response)
{
    request->status = status;
    request->response = with_headers(response, content_type, &request->headers);
    if (request->is_suspended) {
        resume(request);
    } else if (list_is_linked(&request->link)) {
        http_pump_soon(request->server);
    }
}

/* Cuts off the clients that have been reading their answers the longest, until these fit. */
static void hold_answer(struct http_request *request, size_t size)
{
    struct http_server *server = request->server;
    request->held_bytes += size;
    server->body_bytes += size;
    struct list *link = server->reading.next;
    while (link != &server->reading && server->body_bytes > server->options.body_memory_bytes) {
        struct http_request *other = CONTAINER_OF(link, struct http_connection, link)->request;
        link = link->next;
        if (other != NULL && other != request && other->status != 0 && other->held_bytes > 0) {
            server->body_bytes -= other->held_bytes;
            other->held_bytes = 0;
            http_connection_cut_off(other->connection);
        }
    }
}

void http_request_answer(struct http_request *request, int status, const char *content_type,
                         struct buf *body)
{
    size_t size = body->size;
    if (request->server->options.is_public) {
        hold_answer(request, size);
    }
    answer(request, status, content_type,
           MHD_create_response_from_buffer(size, buf_take(body), MHD_RESPMEM_MUST_FREE));
}

void http_request_answer_file(struct http_request *request, const char *content_type,
                              int descriptor, int64_t size_bytes)
{
    answer(request, MHD_HTTP_OK, content_type,
           MHD_create_response_from_fd64((uint64_t)size_bytes, descriptor));
}

struct http_work http_work_begin(const struct http_request *request)
{
    return http_server_begin_work(request->server);
}

bool http_request_was_sent_whole(const struct http_request *request)
{
    return request->sent_whole;
}

void http_request_resume_all(struct http_server *server)
{
    while (!list_is_empty(&server->suspended)) {
        resume(CONTAINER_OF(server->suspended.next, struct http_request, link));
    }
}

static bool is_answered(const struct http_request *request)
{
    return request->status != 0;
}

static enum MHD_Result send_answer(struct http_request *request)
{
    list_remove(&request->link);
    if (request->server->options.is_public) {
        http_connection_start_deadline(request->connection);
    } else {
        http_connection_stop_deadline(request->connection);
    }
    if (request->server->phase != HTTP_SERVING) {
        MHD_add_response_header(request->response, MHD_HTTP_HEADER_CONNECTION, "close");
    }
    return MHD_queue_response(request->handle, (unsigned)request->status, request->response);
}

static void drop_body(struct http_request *request)
{
    request->server->body_bytes -= request->held_bytes;
    request->held_bytes = 0;
    buf_free(&request->body);
    http_gzip_free(request->gzip);
    request->gzip = NULL;
}

static void refuse(struct http_request *request, enum http_fault fault)
{
    if (!is_answered(request)) {
        drop_body(request);
        request->server->options.handlers.on_fault(request->state, fault);
    }
}

static enum MHD_Result take_head(struct http_request *request)
{
    const struct http_handlers *handlers = &request->server->options.handlers;
    struct http_framing framing = http_head_framing(request->handle);
    http_connection_start_deadline(request->connection);
    request->state = handlers->on_head(handlers->context, request);
    if (framing.ambiguous) {
        refuse(request, HTTP_FAULT_FRAMING);
    } else if (framing.declared_bytes > request->max_body_bytes) {
        refuse(request, HTTP_FAULT_TOO_LARGE);
    }

    /* An answer sent at this point also closes the connection. */
    bool skip_body =
        framing.ambiguous || framing.awaits_continue || framing.declared_bytes > MAX_DISCARD_BYTES;
    return is_answered(request) && skip_body ? send_answer(request) : MHD_YES;
}

static bool has_memory_for(const struct http_request *request, size_t size)
{
    const struct http_server *server = request->server;
    bool alone = server->body_bytes == request->held_bytes;
    return alone || server->body_bytes + size <= server->options.body_memory_bytes;
}

static void refuse_stalled_bodies(const struct http_request *needy)
{
    LIST_EACH (link, &needy->server->reading) {
        const struct http_connection *other = CONTAINER_OF(link, struct http_connection, link);
        if (http_connection_stalled_ms(other) < HOLDING_GRACE_MS) {
            return;
        }
        if (other->request != NULL && other->request != needy && other->request->held_bytes > 0) {
            refuse(other->request, HTTP_FAULT_BUSY);
        }
    }
}

bool http_request_reserve(struct http_request *request, size_t size)
{
    if (!has_memory_for(request, size)) {
        refuse_stalled_bodies(request);
    }
    if (!has_memory_for(request, size)) {
        refuse(request, HTTP_FAULT_BUSY);
        return false;
    }
    request->held_bytes += size;
    request->server->body_bytes += size;
    return true;
}

/* Bytes count as they arrive, so that a mere Content-Length takes nothing from other clients. */
static enum MHD_Result take_data(struct http_request *request, const char *data, size_t size)
{
    request->progress_bytes += size;
    if (request->progress_bytes >= HTTP_PROGRESS_BYTES) {
        request->progress_bytes = 0;
        http_connection_start_deadline(request->connection);
    }
    if (request->body.size + size > request->max_body_bytes) {
        refuse(request, HTTP_FAULT_TOO_LARGE);
    }
    if (is_answered(request) || !http_request_reserve(request, size)) {
        request->discarded_bytes += size;
        return request->discarded_bytes <= MAX_DISCARD_BYTES ? MHD_YES : MHD_NO;
    }
    buf_append(&request->body, data, size);
    return MHD_YES;
}

static void inflate_some(struct http_request *request)
{
    if (request->gzip == NULL) {
        if (!http_request_reserve(request, HTTP_GZIP_STATE_BYTES)) {
            return;
        }
        request->gzip = http_gzip_new(&request->body);
    }
    size_t size_before = request->body.size;
    enum http_gzip_result result = http_gzip_step(request->gzip, &request->body);
    if (request->body.size > request->max_body_bytes) {
        refuse(request, HTTP_FAULT_TOO_LARGE);
    } else if (result == HTTP_GZIP_DAMAGED) {
        refuse(request, HTTP_FAULT_GZIP);
    } else if (http_request_reserve(request, request->body.size - size_before)) {
        request->is_compressed = result == HTTP_GZIP_MORE;
    }
}

/* Runs when the body is complete, and again after a resume. */
static enum MHD_Result finish(struct http_request *request)
{
    if (!is_answered(request) && request->is_compressed) {
        inflate_some(request);
    }
    if (!is_answered(request) && !request->is_compressed) {
        struct span body = request->body.size > 0 ? buf_span(&request->body) : span_of("");
        request->server->options.handlers.on_body(request->state, body);
    }
    if (is_answered(request)) {
        return send_answer(request);
    }
    http_connection_stop_deadline(request->connection);
    if (request->polled_until_ms != 0) {
        list_append(&request->server->polled, &request->link);
        return MHD_YES;
    }
    suspend(request);
    if (request->is_compressed) {
        resume(request); /* The rest of the loop runs before the next slice. */
    }
    return MHD_YES;
}

static enum MHD_Result keep_waiting(struct http_request *request)
{
    if (loop_now_ms(request) >= request->polled_until_ms) {
        suspend(request);
    }
    return MHD_YES;
}

static struct http_request *new_request(struct http_server *server, struct MHD_Connection *handle,
                                        const char *method, const char *path)
{
    struct http_request *request = mem_alloc(sizeof *request);
    request->server = server;
    request->connection = http_connection_of(handle);
    request->connection->request = request;
    request->handle = handle;
    request->method = mem_copy_text(method);
    request->path = path;
    request->parameters = http_head_parameters(handle);
    list_init(&request->link);
    return request;
}

enum MHD_Result http_request_on_step(void *context, struct MHD_Connection *handle, const char *path,
                                     const char *method, const char *version, const char *data,
                                     size_t *data_size, void **state)
{
    (void)version;
    struct http_server *server = context;
    struct http_request *request = *state;
    if (server->phase == HTTP_CLOSING && (request == NULL || !is_answered(request))) {
        return MHD_NO;
    }
    if (request != NULL && list_is_linked(&request->link) && !is_answered(request)) {
        return keep_waiting(request);
    }
    server->quiet_runs = 0;
    if (request == NULL) {
        *state = new_request(server, handle, method, path);
        return take_head(*state);
    }
    size_t size = *data_size;
    *data_size = 0;
    return size > 0 ? take_data(request, data, size) : finish(request);
}

static void end(struct http_request *request)
{
    list_remove(&request->link);
    request->server->options.handlers.on_end(request->state);
    if (request->response != NULL) {
        MHD_destroy_response(request->response);
    }
    drop_body(request);
    buf_free(&request->parameters);
    buf_free(&request->headers);
    free(request->method);
    free(request);
}

/* Its handler is still at work, and is promised that the request lasts until it has answered. */
static void abandon(struct http_request *request)
{
    request->connection = NULL;
    request->handle = NULL;
    request->path = NULL;
    list_remove(&request->link);
    list_append(&request->server->abandoned, &request->link);
}

void http_request_on_end(void *context, struct MHD_Connection *handle, void **state,
                         enum MHD_RequestTerminationCode reason)
{
    struct http_server *server = context;
    struct http_request *request = *state;
    server->quiet_runs = 0;
    http_connection_start_deadline(http_connection_of(handle));
    if (request == NULL) {
        return;
    }
    *state = NULL;
    request->connection->request = NULL;
    request->sent_whole =
        reason == MHD_REQUEST_TERMINATED_COMPLETED_OK && strcmp(request->method, "HEAD") != 0;
    if (list_is_linked(&request->link) && !is_answered(request)) {
        abandon(request);
    } else {
        end(request);
    }
}

void http_request_end_abandoned(struct http_server *server)
{
    for (struct list *link = server->abandoned.next; link != &server->abandoned;) {
        struct http_request *request = CONTAINER_OF(link, struct http_request, link);
        link = link->next;
        if (is_answered(request) || server->phase == HTTP_CLOSING) {
            end(request);
        }
    }
}
