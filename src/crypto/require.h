/* The check on OpenSSL calls that fail only if memory or the installation is broken. Any thread. */
#pragma once

#include <openssl/err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static inline void crypto_require(bool succeeded)
{
    if (!succeeded) {
        fputs("hookline: OpenSSL failed; check its installation and its openssl.cnf\n", stderr);
        ERR_print_errors_fp(stderr);
        abort();
    }
}
