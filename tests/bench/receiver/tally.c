/* Counts distinct deliveries, in a set of 64-bit hashes. Only thread.
 *
 * A collision, about one run in a million, would show as an undelivered event. */

#include "tally.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FIRST_SLOT_COUNT = 1 << 20 };

static uint64_t *slots; /* 0 is a free one */
static size_t slot_count;

/* FNV-1a. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; *text; text++) {
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
    }
    return hash;
}

static bool set_add(uint64_t hash)
{
    size_t at = (hash ^ (hash >> 32)) & (slot_count - 1);
    while (slots[at] != 0 && slots[at] != hash) {
        at = (at + 1) & (slot_count - 1);
    }
    bool is_new = slots[at] == 0;
    slots[at] = hash;
    return is_new;
}

/* The pages are filled in at once, so that no request pays for a page fault. */
static void set_resize(size_t count)
{
    uint64_t *old_slots = slots;
    size_t old_count = slot_count;
    slot_count = count;
    slots = mmap(NULL, count * sizeof *slots, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (slots == MAP_FAILED) {
        abort();
    }
    for (size_t i = 0; i < old_count; i++) {
        if (old_slots[i] != 0) {
            set_add(old_slots[i]);
        }
    }
    if (old_slots) {
        munmap(old_slots, old_count * sizeof *slots);
    }
}

struct tally *tally_open(const char *path)
{
    int fd = open(path, O_RDWR);
    if (fd < 0) {
        return NULL;
    }
    struct tally *tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    set_resize(FIRST_SLOT_COUNT);
    return tally == MAP_FAILED ? NULL : tally;
}

void tally_delivery(struct tally *tally, const char *path, const char *id, int64_t now_us)
{
    uint64_t hash = hash_text(hash_text(0xcbf29ce484222325U, path), id);
    if (!set_add(hash != 0 ? hash : 1)) {
        tally->repeats++;
        return;
    }
    tally->last_arrival_us = now_us;
    tally->distinct++;
    if ((size_t)tally->distinct > slot_count / 2) {
        set_resize(slot_count * 4);
    }
}

void tally_latency(struct tally *tally, int64_t latency_us)
{
    if (tally->latency_count < TALLY_MAX_LATENCIES) {
        tally->latencies_us[tally->latency_count] = latency_us;
        tally->latency_count++;
    }
}
