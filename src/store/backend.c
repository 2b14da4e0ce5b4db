/* Chooses the database, and gives each of the store's threads its part of it. */
#include "database.h"
#include "sql/credential.h"
#include "sql/query.h"
#include "sql/select.h"

#include "hookline/base/log.h"
#include "hookline/base/mem.h"
#include "hookline/crypto/crypto.h"

#include <stdlib.h>
#include <string.h>

bool store_is_postgres(const char *path)
{
    return strncmp(path, "postgresql://", strlen("postgresql://")) == 0 ||
           strncmp(path, "postgres://", strlen("postgres://")) == 0;
}

static const struct database *choose_database(const char *path, struct error *error)
{
    if (!store_is_postgres(path)) {
        return &DATABASE_SQLITE;
    }
#ifdef WITH_POSTGRES
    (void)error;
    return &DATABASE_POSTGRES;
#else
    error_write(error, "this hookline was built without PostgreSQL; install libpq's headers "
                       "(libpq-dev) and build it again, or give store.db a file's path");
    return NULL;
#endif
}

struct backend *backend_open(const struct store_options *options, struct store_summary *summary,
                             struct error *error)
{
    const struct database *database = choose_database(options->path, error);
    if (database == NULL) {
        return NULL;
    }
    struct backend *backend = mem_alloc(database->backend_size);
    struct writer *writer = &backend->writer;
    writer->database = database;
    crypto_random(&writer->nonces, sizeof writer->nonces);

    if (!database->open(backend, options, error) || !credential_unlock(writer, options, error)) {
        /* A URL may hold a password. */
        error_prefix(error, "cannot use the database %s",
                     store_is_postgres(options->path) ? "in store.db" : options->path);
        backend_close(backend);
        return NULL;
    }
    notices_free(&writer->notices); /* The engine starts by looking at everything. */
    *summary = writer->summary;
    return backend;
}

void backend_close(struct backend *backend)
{
    backend->writer.database->close(backend);
    writer_free(&backend->writer);
    free(backend);
}

void backend_write(struct backend *backend, struct batch *batch)
{
    writer_run(&backend->writer, batch);
}

void backend_tidy(struct backend *backend)
{
    backend->writer.database->tidy(backend);
}

static void (*const READS[STORE_OPERATION_COUNT])(struct sql *, struct store_request *) = {
    [STORE_QUERY] = query_run,
    [STORE_COUNT] = select_count,
    [STORE_SELECT] = select_slice,
};

void backend_read(struct backend *backend, struct batch *batch)
{
    struct sql *sql = backend->reader;
    LIST_EACH (link, &batch->requests) {
        struct store_request *request = CONTAINER_OF(link, struct store_request, link);
        request->result = STORE_OK;
        request->unfinished = false;
        backend->writer.database->begin_reading(backend);
        READS[request->operation](sql, request);
        if (!sql_ok(sql)) {
            log_say(LOG_LEVEL_ERROR, "a query failed: %s", sql->error.text);
            request->result = STORE_UNAVAILABLE;
        }
        sql_recover(sql);
    }
}

void backend_copy(struct backend *backend, struct batch *batch)
{
    LIST_EACH (link, &batch->requests) {
        struct store_backup *backup = CONTAINER_OF(link, struct store_backup, request.link);
        bool made = backend->writer.database->backup(backend, backup);
        backup->request.result = made ? STORE_OK : STORE_UNAVAILABLE;
        backup->request.unfinished = false;
    }
}

void backend_interrupt(struct backend *backend)
{
    atomic_store(&backend->interrupted, true);
}

struct store_disk backend_disk(struct backend *backend)
{
    return backend->writer.database->disk(backend);
}
