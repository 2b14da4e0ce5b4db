/* The reserve file. Writer thread. */
#include "reserve.h"

#include <fcntl.h>
#include <unistd.h>

/* Room for the log, and for the outcomes of some tens of thousands of attempts. */
enum { RESERVE_BYTES = 8 << 20 };

/* Allocating writes no data, so this takes no time. Without a reserve, all else still works. */
static bool make_reserve(const char *path)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0) {
        return false;
    }
    bool made = posix_fallocate(descriptor, 0, RESERVE_BYTES) == 0;
    close(descriptor);
    if (!made) {
        unlink(path);
    }
    return made;
}

void reserve_adjust(struct files *files, bool writes_fail)
{
    if (files->has_reserve && writes_fail && files_measure(files).free_bytes < RESERVE_BYTES) {
        unlink(files->reserve_path);
        files->has_reserve = false;
    } else if (!files->has_reserve && !writes_fail &&
               files_measure(files).free_bytes / 2 >= RESERVE_BYTES) {
        files->has_reserve = make_reserve(files->reserve_path);
    }
}
