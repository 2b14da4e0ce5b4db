/* An endpoint's definition, and the checks that the API and the settings file share. */
#pragma once

#include "hookline/base/buf.h"
#include "hookline/base/error.h"

/* Ids of callers' own cannot hold a colon, so this one is never taken. */
#define ALERTS_ENDPOINT_ID "hookline:alerts"

/* Starts a secret in the form of Standard Webhooks, whose key follows in base64. */
#define SECRET_PREFIX "whsec_"

/* The numbers of both enums are stored: never change one. */
enum endpoint_kind {
    ENDPOINT_IMPLICIT = 0,
    ENDPOINT_REGISTERED = 1, /* through the API */
    ENDPOINT_DECLARED = 2,   /* in the settings file */
    ENDPOINT_ALERTS = 3      /* carries Hookline's own alerts */
};

enum endpoint_state {
    ENDPOINT_ACTIVE = 0,
    ENDPOINT_PAUSED = 1,
    ENDPOINT_DISABLED = 2,
    ENDPOINT_DELETED = 3
};

enum http_version { HTTP_VERSION_AUTO, HTTP_VERSION_1_1 };
enum endpoint_format { FORMAT_RAW, FORMAT_CLOUDEVENTS };
enum request_method { METHOD_POST, METHOD_PUT, METHOD_PATCH };

enum { KEYRING_MAX_OLD = 10 };

/* Keys that a rotation has replaced. They still sign until a wall time. */
struct old_keys {
    char *secret;
    char *signing_key; /* may be NULL */
    int64_t until_ms;
};

/* What signs for one endpoint or tenant. It owns its strings. */
struct keyring {
    char *secret;
    char *signing_key; /* "whsk_" and an Ed25519 seed in base64 */
    char *previous_secret;
    char *previous_signing_key;
    int64_t previous_until_ms; /* wall time at which a rotation's grace ends */

    /* Those from before the previous ones, newest first. Few keyrings have any. */
    struct old_keys *older;
    size_t older_count;
};

/* It owns its strings. NULL, 0 and a negative rate mean "as the settings say". */
struct endpoint {
    int64_t key;
    enum endpoint_kind kind;
    enum endpoint_state state;
    char *id;
    char *tenant;
    char *url;
    char *description;
    char *uid;
    char *metadata;    /* a JSON object */
    char *event_types; /* patterns joined by commas; NULL for all, empty for none */
    char *channels;    /* joined by commas; with none it gets events of every channel */
    char *filter;      /* JSON, as is the template; see shaping.h */
    char *body_template;
    enum request_method method;
    char *headers; /* a block, as in headers.h */
    char *schemes; /* names joined by commas */
    char *policy;
    int64_t concurrency;
    double rate;
    int64_t timeout_ms;
    enum http_version http_version;
    enum endpoint_format format;
    char *ca_pem;
    char *client_cert_pem;
    char *client_key_pem;
    char *oauth2; /* a JSON object, as in oauth2.h */
    struct keyring keyring;
};

/* For sets of the fields in endpoint_fields.h. The numbers are not stored. */
enum endpoint_field_bit {
    FIELD_ID = 1 << 0,
    FIELD_URL = 1 << 1,
    FIELD_TENANT = 1 << 2,
    FIELD_EVENT_TYPES = 1 << 3,
    FIELD_DESCRIPTION = 1 << 4,
    FIELD_HEADERS = 1 << 5,
    FIELD_SECRET = 1 << 6,
    FIELD_SIGNING_KEY = 1 << 7,
    FIELD_SCHEMES = 1 << 8,
    FIELD_POLICY = 1 << 9,
    FIELD_CONCURRENCY = 1 << 10,
    FIELD_RATE = 1 << 11,
    FIELD_TIMEOUT = 1 << 12,
    FIELD_CA = 1 << 13,
    FIELD_CLIENT_PAIR = 1 << 14, /* the certificate and its key change together */
    FIELD_HTTP_VERSION = 1 << 15,
    FIELD_UID = 1 << 17,
    FIELD_METADATA = 1 << 18,
    FIELD_CHANNELS = 1 << 19,
    FIELD_FILTER = 1 << 20,
    FIELD_TEMPLATE = 1 << 21,
    FIELD_METHOD = 1 << 22,
    FIELD_OAUTH2 = 1 << 23,
    FIELD_FORMAT = 1 << 27,
};

/* Returns an active endpoint with nothing set. */
struct endpoint *endpoint_new(void);
struct endpoint *endpoint_copy(const struct endpoint *endpoint);

/* Takes NULL. */
void endpoint_free(struct endpoint *endpoint);

/* The others are signed for by their tenant. */
static inline bool endpoint_has_own_keys(const struct endpoint *endpoint)
{
    return endpoint->kind == ENDPOINT_REGISTERED || endpoint->kind == ENDPOINT_DECLARED;
}

/* The schemes that sign for it, given the setting signing.schemes. */
static inline const char *endpoint_schemes(const struct endpoint *endpoint, const char *defaults)
{
    return endpoint->schemes != NULL ? endpoint->schemes : defaults;
}

/* The copy has strings of its own. */
struct keyring keyring_copy(const struct keyring *keyring);

/* Frees the strings and zeroes the keyring. */
void keyring_clear(struct keyring *keyring);

/* Drops all the old keys. */
void keyring_end_grace(struct keyring *keyring);

/* Copies them in, as older than any that it has. */
void keyring_add_old(struct keyring *keyring, struct old_keys keys);

/* The old keys that still sign, newest first. They borrow the keyring's strings. */
struct keys_in_grace {
    struct old_keys items[KEYRING_MAX_OLD];
    size_t count;
};

struct keys_in_grace keyring_in_grace(const struct keyring *keyring, int64_t now_ms);

/* When the last of its old keys stops signing, or 0. */
int64_t keyring_grace_ends_ms(const struct keyring *keyring);

const char *endpoint_state_name(enum endpoint_state state);

/* The method of its requests, or NULL for the usual POST. */
const char *endpoint_own_method(const struct endpoint *endpoint);

/* `type` may be NULL, which only "all" and the pattern "*" match. */
bool endpoint_subscribes(const char *event_types, const char *type);

/* True if an endpoint has no channels, or shares one with an event. Either list may be NULL. */
bool endpoint_listens(const char *channels, const char *event_channels);

/* An error says what is wrong with the value; the caller adds the field's name. An id of the
 * caller's own must not look like a generated one. */
bool endpoint_check_id(const char *id, struct error *error);
bool endpoint_check_uid(const char *uid, struct error *error);
bool endpoint_check_tenant(const char *tenant, struct error *error);
bool endpoint_check_pattern(struct span pattern, struct error *error);
bool endpoint_check_patterns(const char *patterns, struct error *error);
bool endpoint_check_secret(const char *secret, struct error *error);
bool endpoint_check_signing_key(const char *signing_key, struct error *error);

/* Checks that ca_pem, client_cert_pem and client_key_pem parse and that the last two are a pair.
 * Its error names the field. */
bool endpoint_check_tls(const struct endpoint *endpoint, struct error *error);
