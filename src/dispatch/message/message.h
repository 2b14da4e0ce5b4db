/* What one attempt sends: the URL, the body and the signed headers. */
#pragma once

#include "request_headers.h"

/* Zeroed, it is empty. Its memory is reused from one attempt to the next. */
struct message {
    const char *method;            /* NULL for POST */
    struct buf url;                /* as it goes out */
    struct span body;              /* lives until the attempt's callback */
    struct buf rendered;           /* holds the body, if a template made it */
    struct header_sources sources; /* empty in a request for a token, which is not signed */
    struct request_headers headers;
};

/* Sets the URL, the method and the body. A failure concerns only this event. Loop thread. */
bool message_prepare(struct message *message, const struct dispatch_request *request,
                     struct error *error);

/* Makes the headers. It uses no network, so its failure is always Hookline's, and never the
 * receiver's. The error says what to repair. A sender's thread. */
bool message_sign(struct message *message, const struct dispatch_options *options,
                  struct error *error);

/* Frees what was only this attempt's: its secrets, and a body that may be large. */
void message_end_attempt(struct message *message);
void message_free(struct message *message);
