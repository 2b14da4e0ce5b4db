/* Prepares what one attempt sends. */
#include "message.h"

#include "dispatch/grant.h"
#include "dispatch/url_parts.h"

/* libcurl would send a query's other bytes as they are, which many servers refuse. */
static void append_as_ascii(struct buf *out, const char *text)
{
    while (*text != '\0') {
        size_t plain = 0;
        while (text[plain] != '\0' && (unsigned char)text[plain] < 0x80) {
            plain++;
        }
        buf_append(out, text, plain);
        text += plain;
        if (*text != '\0') {
            buf_printf(out, "%%%02X", (unsigned char)*text++);
        }
    }
}

static void prepare_url(struct buf *out, const char *url)
{
    struct span root = url_parts_of(url).root;
    buf_clear(out);
    buf_append(out, root.data, root.size);
    append_as_ascii(out, url + root.size);
}

/* The payload must not go in place of a template that is unusable, which may be there to hide some
 * of it. */
static bool render(struct buf *body, const struct dispatch_request *request, struct error *error)
{
    return request->body_template != NULL
               ? template_render(request->body_template, request->event, body, error)
               : error_set(error, "the stored template is not valid; save it again");
}

bool message_prepare(struct message *message, const struct dispatch_request *request,
                     struct error *error)
{
    prepare_url(&message->url, request->url);
    request_headers_clear(&message->headers);
    if (request->grant != NULL) {
        message->method = NULL;
        grant_prepare(message, request->grant);
        return true;
    }
    message->method = endpoint_own_method(request->endpoint);
    message->sources = header_sources_of(request);
    message->body = (struct span){request->event->body, request->event->body_size};
    if (request->endpoint->body_template == NULL) {
        return true;
    }
    if (!render(&message->rendered, request, error)) {
        buf_free(&message->rendered);
        return false;
    }
    message->body = buf_span(&message->rendered);
    return true;
}

bool message_sign(struct message *message, const struct dispatch_options *options,
                  struct error *error)
{
    return message->sources.event == NULL ||
           request_headers_build(&message->headers, options, &message->sources, message->body,
                                 error);
}

void message_end_attempt(struct message *message)
{
    buf_free(&message->rendered);
    header_sources_clear(&message->sources);
}

void message_free(struct message *message)
{
    message_end_attempt(message);
    buf_free(&message->url);
    request_headers_free(&message->headers);
}
