/* The HTTP API: routes, access and JSON. Loop thread. */
#pragma once

#include "hookline/engine/engine.h"

struct api;

/* Serves on `listener`, a listening socket that it takes over, with at most `max_connections`
 * clients. It reads engine_settings() afresh for each request. NULL on failure. */
struct api *api_open(uv_loop_t *loop, struct engine *engine, int listener, int64_t max_connections,
                     struct error *error);

/* Takes no new connections, and closes the others after their next answer. */
void api_quiesce(struct api *api);

/* Sends the answers that are ready and drops the rest. Call it after engine_close, so that no
 * request waits for the store. The API is freed once the loop has closed its handles. */
void api_close(struct api *api);
