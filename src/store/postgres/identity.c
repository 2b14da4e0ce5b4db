/* What the operating system knows of this process and its like. Any thread. */
#include "node.h"

#include "hookline/base/mem.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Process ids can be compared within one boot of one machine, and one container. */
static char *read_pid_scope(void)
{
    char boot[64] = "";
    char container[64] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file == NULL) {
        return NULL;
    }
    bool known = fgets(boot, sizeof boot, file) != NULL &&
                 readlink("/proc/self/ns/pid", container, sizeof container - 1) > 0;
    (void)fclose(file);
    if (!known) {
        return NULL;
    }
    struct buf scope = {0};
    buf_printf(&scope, "%.*s %s", (int)strcspn(boot, "\n"), boot, container);
    return buf_take(&scope);
}

struct identity identity_of_this_process(const char *address)
{
    char host[HOST_NAME_MAX + 1] = "";
    (void)gethostname(host, sizeof host - 1);
    return (struct identity){mem_copy_text(host), mem_copy_text(address), read_pid_scope()};
}

void identity_clear(struct identity *identity)
{
    free(identity->host);
    free(identity->address);
    free(identity->pid_scope);
}

/* Signal 0 is never sent. */
bool identity_has_ended(int64_t pid)
{
    return pid > 0 && kill((pid_t)pid, 0) != 0 && errno == ESRCH;
}
