/* The transaction that keeps the alerts endpoint in line with the settings. */
#pragma once

#include "hookline/crypto/crypto.h"
#include "hookline/store/store.h"

/* A URL other than the last one lifts the endpoint's breaker and hold. No URL cancels the alerts
 * that wait. */
struct store_aim_alerts {
    struct store_request request;
    char *origin;                    /* NULL if there is no URL */
    struct crypto_digest url_digest; /* the whole URL is a secret */
};
