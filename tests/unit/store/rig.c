/* Opens, drives and closes the store under test. */
#include "rig.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct rig rig;

static char *folder;
static bool answered;

static void keep_notice(void *context, const struct store_notice *notice)
{
    (void)context;
    assert_int_equal(notice->delivery.event != NULL, notice->kind == NOTICE_DIRECT);
    rig.notices = mem_resize(rig.notices, rig.notice_count + 1, sizeof *notice);
    rig.notices[rig.notice_count] = *notice;
    rig.notices[rig.notice_count++].delivery.event = NULL;
}

static void ignore_commit(void *context)
{
    (void)context;
}

static void note_answer(struct store_request *request)
{
    (void)request;
    assert_false(answered);
    answered = true;
}

enum store_result rig_run(struct store_request *request, enum store_operation operation)
{
    request->operation = operation;
    request->done = note_answer;
    answered = false;
    store_submit(rig.store, request);
    assert_false(answered);
    while (!answered) {
        uv_run(&rig.loop, UV_RUN_ONCE);
    }
    return request->result;
}

void rig_configure(void)
{
    struct store_configure configure = {.rules = rig.rules};
    assert_int_equal(rig_run(&configure.request, STORE_CONFIGURE), STORE_OK);
}

bool rig_open(void)
{
    rig_forget_notices();
    rig.store = store_open(&rig.loop, &rig.options, &rig.error);
    if (rig.store != NULL) {
        rig_configure();
    }
    return rig.store != NULL;
}

void rig_close(void)
{
    if (rig.store != NULL) {
        store_close(rig.store);
        rig.store = NULL;
        uv_run(&rig.loop, UV_RUN_DEFAULT);
    }
}

void rig_reopen(void)
{
    rig_close();
    if (!rig_open()) {
        fail_msg("%s", rig.error.text);
    }
}

static const struct database *chosen_database(void)
{
    const char *name = getenv("HOOKLINE_STORE");
    if (name == NULL || strcmp(name, SQLITE_DATABASE.name) == 0) {
        return &SQLITE_DATABASE;
    }
    assert_string_equal(name, POSTGRES_DATABASE.name);
    return &POSTGRES_DATABASE;
}

int rig_set_up(void **state)
{
    (void)state;
    folder = mem_copy_text("/tmp/hookline-store-XXXXXX");
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
    rig = (struct rig){
        .database = chosen_database(),
        .options = {.on_notice = keep_notice, .on_commit = ignore_commit},
        .rules = {.max_backlog = 1000000,
                  .max_endpoint_backlog = 1000000,
                  .idempotency_window_ms = DAY_MS,
                  .policies = {.items = {{.name = "default", .max_age_ms = HOUR_MS},
                                         {.name = "short", .max_age_ms = MINUTE_MS}},
                               .count = 2}},
    };
    rig.options.path = rig.database->make_empty();
    uv_loop_init(&rig.loop);
    rig_reopen();
    return 0;
}

static void remove_folder(void)
{
    DIR *listing = opendir(".");
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        if (entry->d_name[0] != '.') {
            unlink(entry->d_name);
        }
    }
    closedir(listing);
    assert_int_equal(rmdir(folder), 0);
    free(folder);
}

int rig_tear_down(void **state)
{
    (void)state;
    rig_close();
    rig_forget_notices();
    audit_database();
    remove_folder();
    return uv_loop_close(&rig.loop);
}

void rig_forget_notices(void)
{
    free(rig.notices);
    rig.notices = NULL;
    rig.notice_count = 0;
}

size_t rig_count_notices(enum store_notice_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < rig.notice_count; i++) {
        count += rig.notices[i].kind == kind;
    }
    return count;
}

struct store_notice rig_last_notice(enum store_notice_kind kind)
{
    assert_true(rig_count_notices(kind) > 0);
    size_t last = rig.notice_count - 1;
    while (rig.notices[last].kind != kind) {
        last--;
    }
    return rig.notices[last];
}

void assert_totals(int64_t pending, int64_t delivered, int64_t dead, int64_t cancelled)
{
    const int64_t *totals = store_summary(rig.store)->deliveries;
    assert_int_equal(totals[DELIVERY_PENDING], pending);
    assert_int_equal(totals[DELIVERY_DELIVERED], delivered);
    assert_int_equal(totals[DELIVERY_DEAD], dead);
    assert_int_equal(totals[DELIVERY_CANCELLED], cancelled);
}

void assert_contains(const char *text, const char *part)
{
    if (strstr(text, part) == NULL) {
        fail_msg("\"%s\" is not in: %s", part, text);
    }
}
