/* The settings in force, from the file, the environment and flags, in rising precedence. */
#pragma once

#include "hookline/base/log.h"
#include "hookline/model/endpoint.h"
#include "hookline/model/scheme.h"
#include "hookline/model/tenant.h"
#include "hookline/policy/breaker.h"
#include "hookline/policy/egress.h"
#include "hookline/policy/retry.h"

#define SETTINGS_DEFAULT_FILE "/etc/hookline/hookline.conf"

enum endpoint_by { ENDPOINT_BY_PATH, ENDPOINT_BY_ORIGIN };
enum alerts_format {
    ALERTS_FORMAT_HOOKLINE,
    ALERTS_FORMAT_TEXT,
    ALERTS_FORMAT_DISCORD,
    ALERTS_FORMAT_TEAMS
};

/* It owns everything it points to. A string that is not set is NULL. */
struct settings {
    struct {
        char *listen; /* "HOST:PORT" or "unix:PATH"; port 0 picks a free one */
        char *send_token;
        char *read_token;
        char *admin_token;
        char *tls_cert; /* a path, as is tls_key */
        char *tls_key;
        int64_t shutdown_grace_ms;
        int64_t max_connections;
    } server;
    struct {
        char *db;
        char *key_file;
        char *previous_key_file;
        int64_t min_free_disk_bytes;
        int64_t lease_ms;
    } store;
    struct {
        int64_t max_payload_bytes;
        int64_t max_batch_bytes;
        int64_t max_backlog;
        int64_t max_endpoint_backlog;
        int64_t idempotency_window_ms;
        enum endpoint_by endpoint_by;
    } intake;
    struct tenant_limits tenants; /* the defaults; 0 is no limit, and `endpoint_rate` is unused */
    struct {
        char *listen;
        char *url;
        char *name;
        char *logo_file;
        char *color;
        char *frame_ancestors;
        char *tls_cert;
        char *tls_key;
        int64_t max_connections;
        int64_t address_connections;
        int64_t timeout_ms;
        double rate;
        int64_t max_body_bytes;
        int64_t max_endpoints;
    } portal;
    struct {
        int64_t timeout_ms;
        int64_t connect_timeout_ms;
        int64_t concurrency;
        int64_t bytes_in_flight;
        double rate;
        int64_t endpoint_concurrency;
        double endpoint_rate;
        int64_t host_concurrency;
        double host_rate;
        char *ca_file;
        int64_t threads;
        int64_t idle_connections;
        int64_t cached_hosts;
    } delivery;
    struct retry_policies policies;
    struct breaker_rules breaker;
    struct {
        char *secret;
        char *previous_secret;
        char *schemes; /* names joined by commas */
    } signing;
    struct scheme_set schemes;
    struct {
        struct endpoint **items;
        size_t count;
    } endpoints;
    struct egress egress; /* the caller fills in the listener once it is bound */
    char *proxy;
    struct {
        int64_t delivered_ms;
        int64_t dlq_ms;
        int64_t audit_ms;
        char *archive_dir;
        int64_t interval_ms;
    } retention;
    struct {
        char *url;
        int64_t dlq_size;
        int64_t backlog;
        double failure_rate;
        int64_t quiet_ms;
        enum alerts_format format;
    } alerts;

    struct {
        int64_t warn_after_ms;
        int64_t disable_after_ms;
    } health;
    struct {
        enum log_level level;
        enum log_format format;
        bool payloads;
    } log;
    struct {
        char *otlp_url;
        double sample;
    } tracing;
};

/* A flag's assignment. `flag` is what the user typed, such as "--db", for messages. */
struct settings_override {
    const char *flag;
    const char *name; /* "section.key" */
    const char *value;
    bool append; /* add to a list, as --allow does */
};

struct settings_sources {
    const char *file;         /* NULL reads the default file, if it exists */
    char *const *environment; /* as `environ`; may be NULL */
    const struct settings_override *overrides;
    size_t override_count;
};

/* NULL on failure, and the error names the file and line, the variable or the flag. Warnings go to
 * the log. */
struct settings *settings_load(const struct settings_sources *sources, struct error *error);

/* Reads the text of a settings file, called `name` in errors, and nothing else: paths go
 * unchecked, and a secret's _file form is refused. */
struct settings *settings_parse(const char *name, struct span text, struct error *error);

/* Takes NULL. */
void settings_free(struct settings *settings);

/* What the file and the environment say about reaching the daemon. It passes over mistakes and
 * over files that cannot be read, so it serves where the settings do not load. */
struct settings_skim {
    char *listen;
    char *tls_cert;
    char *token; /* of those that this user can read, the one with the most rights */

    /* The file has a line that looks meant to set a token, or it exists and cannot be read. */
    bool may_ask_for_token;
};

/* False if the file cannot be read. `skim` is filled in either way, and must be cleared. */
bool settings_skim(const struct settings_sources *sources, struct settings_skim *skim,
                   struct error *error);
void settings_skim_clear(struct settings_skim *skim);

/* For a reload: gives `next` the running value of each setting that only a restart can change,
 * with a warning for each that differed. */
void settings_keep_fixed(struct settings *next, const struct settings *running);

/* True if any of the API's tokens is set. */
bool settings_have_tokens(const struct settings *settings);

/* Appends the effective settings as an INI file, with secrets masked. */
void settings_format(const struct settings *settings, struct buf *out);
