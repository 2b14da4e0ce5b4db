/* A getaddrinfo that never reaches a real resolver. Runs on any thread.
 *
 * Names come from the file $SHIM_DNS_FILE, which is read at each lookup, so that answers can
 * change. Each line is "NAME DELAY_MS ADDRESS,ADDRESS", with "-" for no address. Literal addresses
 * are converted as usual, and anything else fails. Each name asked is appended to $SHIM_DNS_LOG. */

#include <dlfcn.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { LINE_BYTES = 1024 };

struct answer {
    long delay_ms;
    char addresses[LINE_BYTES];
};

static int convert_literal(const char *node, const char *service, const struct addrinfo *hints,
                           struct addrinfo **result)
{
    int (*real)(const char *, const char *, const struct addrinfo *, struct addrinfo **) =
        dlsym(RTLD_NEXT, "getaddrinfo");
    struct addrinfo numeric = hints ? *hints : (struct addrinfo){0};
    numeric.ai_flags = (numeric.ai_flags | AI_NUMERICHOST) & ~AI_ADDRCONFIG;
    return real(node, service, &numeric, result);
}

static FILE *open_named_by(const char *variable, const char *mode)
{
    const char *path = getenv(variable);
    return path ? fopen(path, mode) : NULL;
}

static void record_lookup(const char *name)
{
    FILE *log = open_named_by("SHIM_DNS_LOG", "ae");
    if (log) {
        (void)fprintf(log, "%s\n", name);
        (void)fclose(log);
    }
}

static bool parse_line(char *line, const char *name, struct answer *answer)
{
    char *rest = NULL;
    const char *listed = strtok_r(line, " ", &rest);
    const char *delay = strtok_r(NULL, " ", &rest);
    const char *addresses = strtok_r(NULL, "\n", &rest);
    if (!addresses || strcasecmp(listed, name) != 0) {
        return false;
    }
    answer->delay_ms = strtol(delay, NULL, 10);
    (void)snprintf(answer->addresses, sizeof answer->addresses, "%s", addresses);
    return true;
}

static bool find_answer(const char *name, struct answer *answer)
{
    FILE *file = open_named_by("SHIM_DNS_FILE", "re");
    if (!file) {
        return false;
    }
    bool found = false;
    char line[LINE_BYTES];
    while (!found && fgets(line, sizeof line, file)) {
        found = parse_line(line, name, answer);
    }
    (void)fclose(file);
    return found;
}

/* freeaddrinfo frees node by node, so the lists of several conversions can be joined. */
static int convert_all(char *addresses, const char *service, const struct addrinfo *hints,
                       struct addrinfo **result)
{
    struct addrinfo **tail = result;
    char *rest = NULL;
    *result = NULL;
    for (char *at = strtok_r(addresses, ",", &rest); at; at = strtok_r(NULL, ",", &rest)) {
        if (convert_literal(at, service, hints, tail) != 0) {
            *tail = NULL;
        }
        while (*tail) {
            tail = &(*tail)->ai_next;
        }
    }
    return *result ? 0 : EAI_NONAME;
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai)
{
    int status = convert_literal(name, service, req, pai);
    if (status == 0 || !name || (req && (req->ai_flags & AI_NUMERICHOST))) {
        return status;
    }
    struct answer answer;
    bool found = find_answer(name, &answer);
    record_lookup(name);
    if (!found) {
        return EAI_NONAME;
    }
    struct timespec delay = {answer.delay_ms / 1000, answer.delay_ms % 1000 * 1000000};
    nanosleep(&delay, NULL);
    return convert_all(answer.addresses, service, req, pai);
}
