/* Sets an HTTP server up for each listener, with its dialects. Loop thread. */
#include "hookline/api/api.h"

#include "api/portal/routes.h"
#include "api/server/gate.h"
#include "api/server/router.h"
#include "api/svix/routes.h"
#include "api/system/routes.h"
#include "api/v1/routes.h"
#include "hookline/base/clock.h"
#include "hookline/base/mem.h"
#include "hookline/config/listen.h"
#include "hookline/config/text_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BODY_MEMORY_BYTES = 64 * 1024 * 1024,
    PUBLIC_BODY_MEMORY_BYTES = 32 * 1024 * 1024,
    IDLE_TIMEOUT_S = 65
};

#define API_DIALECTS &V1_DIALECT, &SVIX_DIALECT, &SVIX_INGEST_DIALECT

static const struct dialect *const ALL_DIALECTS[] = {API_DIALECTS, &PORTAL_DIALECT, &SYSTEM_DIALECT,
                                                     NULL};
static const struct dialect *const PRIVATE_DIALECTS[] = {API_DIALECTS, &SYSTEM_DIALECT, NULL};
static const struct dialect *const PUBLIC_DIALECTS[] = {API_DIALECTS, &PORTAL_DIALECT, NULL};

struct side {
    struct router router;
    struct listen_address address;
    struct http_server *server; /* NULL unless it is open */
};

struct api {
    struct side main;
    struct side portal;
    struct gate gate;
};

static bool inspect_listener(int socket, struct side *side, struct error *error)
{
    struct access_listener *listener = &side->router.listener;
    struct listen_address *address = &side->address;
    address->size = sizeof address->socket;
    if (getsockname(socket, (struct sockaddr *)&address->socket, &address->size) != 0) {
        return error_set(error, "cannot use the listening socket: %s", strerror(errno));
    }
    listener->local = listen_is_local(address);
    listener->unix_socket = address->socket.ss_family == AF_UNIX;

    /* The settings make the same check, but an inherited socket may differ from server.listen. */
    if (!listener->local && listener->gate == NULL &&
        !access_has_tokens(engine_settings(side->router.engine))) {
        return error_set(error, "other machines can reach %s; set server.admin_token first",
                         listen_format(address).text);
    }
    return true;
}

struct tls_files {
    const char *section;
    const char *cert;
    const char *key;
};

static bool read_pem(const char *section, const char *key, const char *path, struct buf *pem,
                     struct error *error)
{
    return path == NULL || text_file_read(path, pem, error) ||
           error_wrap(error, "%s.%s", section, key);
}

static bool open_side(uv_loop_t *loop, struct side *side, struct http_options options,
                      struct tls_files tls, struct error *error)
{
    struct buf cert = {0};
    struct buf key = {0};
    side->router.listener.tls = tls.cert != NULL;
    if (inspect_listener(options.listener, side, error) &&
        read_pem(tls.section, "tls_cert", tls.cert, &cert, error) &&
        read_pem(tls.section, "tls_key", tls.key, &key, error)) {
        options.tls_cert_pem = cert.data;
        options.tls_key_pem = key.data;
        options.handlers = router_handlers(&side->router);
        side->server = http_server_open(loop, &options, error);
    } else {
        close(options.listener);
    }
    buf_free(&cert);
    buf_free(&key);
    return side->server != NULL;
}

static bool open_main(uv_loop_t *loop, struct api *api, struct api_socket socket,
                      struct error *error)
{
    struct router *router = &api->main.router;
    const struct settings *settings = engine_settings(router->engine);
    bool has_portal = api->portal.server != NULL;
    router->dialects = has_portal ? PRIVATE_DIALECTS : ALL_DIALECTS;
    router->listener.portal_address = has_portal ? &api->portal.address : NULL;
    struct http_options options = {
        .listener = socket.descriptor,
        .max_connections = socket.max_connections,
        .body_memory_bytes = BODY_MEMORY_BYTES,
        .idle_timeout_s = IDLE_TIMEOUT_S,
        .deadline_ms = (IDLE_TIMEOUT_S + 10) * SECOND_MS,
    };
    struct tls_files tls = {"server", settings->server.tls_cert, settings->server.tls_key};
    return open_side(loop, &api->main, options, tls, error);
}

static bool open_portal(uv_loop_t *loop, struct api *api, struct api_socket socket,
                        struct error *error)
{
    struct router *router = &api->portal.router;
    const struct settings *settings = engine_settings(router->engine);
    router->dialects = PUBLIC_DIALECTS;
    router->listener.gate = &api->gate;
    struct http_options options = {
        .listener = socket.descriptor,
        .max_connections = socket.max_connections,
        .body_memory_bytes = PUBLIC_BODY_MEMORY_BYTES,
        .idle_timeout_s = (unsigned)(settings->portal.timeout_ms / SECOND_MS) + 1,
        .deadline_ms = settings->portal.timeout_ms,
        .is_public = true,
        .address_connections = settings->portal.address_connections,
    };
    struct tls_files tls = {"portal", settings->portal.tls_cert, settings->portal.tls_key};
    return open_side(loop, &api->portal, options, tls, error);
}

struct api *api_open(uv_loop_t *loop, struct engine *engine, const struct api_sockets *sockets,
                     struct error *error)
{
    struct api *api = mem_alloc(sizeof *api);
    api->main.router.engine = engine;
    api->portal.router.engine = engine;
    gate_init(&api->gate);
    if (sockets->portal.descriptor >= 0 && !open_portal(loop, api, sockets->portal, error)) {
        close(sockets->server.descriptor);
    } else if (open_main(loop, api, sockets->server, error)) {
        return api;
    }
    api_close(api);
    return NULL;
}

void api_quiesce(struct api *api)
{
    http_server_quiesce(api->main.server);
    if (api->portal.server != NULL) {
        http_server_quiesce(api->portal.server);
    }
}

static void close_side(struct side *side)
{
    if (side->server != NULL) {
        http_server_close(side->server);
    }
    url_clear(&side->router.last_url);
}

void api_close(struct api *api)
{
    close_side(&api->main);
    close_side(&api->portal);
    gate_clear(&api->gate);
    free(api);
}
