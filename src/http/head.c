/* Reads what libmicrohttpd parsed of a request's head. Loop thread. */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

struct framing_scan {
    struct http_framing framing;
    int lengths; /* how many headers state the body's length */
};

static enum MHD_Result on_header(void *context, enum MHD_ValueKind kind, const char *name,
                                 size_t name_size, const char *value, size_t value_size)
{
    (void)kind;
    struct framing_scan *scan = context;
    struct span header = {name, name_size};
    struct span text = {value, value_size};
    if (span_equals_nocase(header, MHD_HTTP_HEADER_CONTENT_LENGTH)) {
        scan->lengths++;
        scan->framing.declared_bytes = strtoull(value, NULL, 10);
    } else if (span_equals_nocase(header, MHD_HTTP_HEADER_TRANSFER_ENCODING)) {
        scan->lengths++;
        scan->framing.ambiguous |= !span_equals_nocase(text, "chunked");
    } else if (span_equals_nocase(header, MHD_HTTP_HEADER_EXPECT)) {
        scan->framing.awaits_continue = true;
    }
    /* A proxy in front may read "Content-Length :" as a length where libmicrohttpd does not. */
    scan->framing.ambiguous |= span_trim(header).size != name_size;
    return MHD_YES;
}

struct http_framing http_head_framing(struct MHD_Connection *handle)
{
    struct framing_scan scan = {0};
    MHD_get_connection_values_n(handle, MHD_HEADER_KIND, on_header, &scan);
    scan.framing.ambiguous |= scan.lengths > 1;
    return scan.framing;
}

struct parameter_search {
    size_t to_skip;
    struct http_parameter found;
};

static enum MHD_Result on_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
    (void)kind;
    struct parameter_search *search = context;
    if (name[0] == '\0' && value == NULL) {
        return MHD_YES; /* a stray "&" */
    }
    if (search->to_skip > 0) {
        search->to_skip--;
        return MHD_YES;
    }
    search->found = (struct http_parameter){name, value != NULL ? value : ""};
    return MHD_NO;
}

bool http_head_parameter(struct MHD_Connection *handle, size_t index,
                         struct http_parameter *parameter)
{
    struct parameter_search search = {.to_skip = index};
    MHD_get_connection_values(handle, MHD_GET_ARGUMENT_KIND, on_parameter, &search);
    *parameter = search.found;
    return search.found.name != NULL;
}

size_t http_head_unescape(void *context, struct MHD_Connection *handle, char *text)
{
    (void)context;
    (void)handle;
    size_t size = MHD_http_unescape(text);
    for (size_t i = strlen(text); i < size; i++) {
        if (text[i] == '\0') {
            text[i] = '\xff';
        }
    }
    return size;
}
