/* Splits a file into JSON objects, and carries on after a bad line. Main thread. */
#include "records.h"

#include "input.h"
#include "json.h"

#include "hookline/base/mem.h"

#include <stdlib.h>
#include <string.h>

static size_t line_at(struct records *records, size_t offset)
{
    for (; records->counted_bytes < offset; records->counted_bytes++) {
        const char *here = records->text.data + records->counted_bytes;
        bool ends_line = here[0] == '\n' || (here[0] == '\r' && here[1] != '\n');
        records->counted_lines += ends_line ? 1 : 0;
    }
    return records->counted_lines + 1;
}

static struct record *add_record(struct records *records, size_t offset)
{
    /* The capacity is the next power of two. */
    if ((records->count & (records->count - 1)) == 0) {
        records->items =
            mem_resize(records->items, (records->count * 2) + 1, sizeof(struct record));
    }
    struct record *record = &records->items[records->count++];
    *record = (struct record){.line = line_at(records, offset)};
    return record;
}

static void add_value(struct records *records, struct span value)
{
    struct record *record = add_record(records, (size_t)(value.data - records->text.data));
    record->json = value;
    if (value.data[0] != '{') {
        record->fault = mem_copy_text("expected an object, such as {\"url\":\"https://...\"}");
    }
}

static void add_values(struct records *records, struct span value)
{
    struct span list = value.data[0] == '[' ? value : json_get(value, "data");
    if (list.size == 0 || list.data[0] != '[') {
        add_value(records, value);
        return;
    }
    for (struct json_walk walk = json_walk(list); json_next(&walk);) {
        add_value(records, walk.value);
    }
}

static void add_fault(struct records *records, size_t offset, const char *fault, const char *more)
{
    struct buf text = {0};
    buf_printf(&text, "not JSON: %s%s", fault != NULL ? fault : "it nests too deeply", more);
    add_record(records, offset)->fault = buf_take(&text);
}

/* The next line after `offset` that opens an object in its first column, or the end. */
static size_t next_object_line(struct span text, size_t offset)
{
    do {
        offset++;
    } while (offset < text.size &&
             (text.data[offset] != '{' || strchr("\r\n", text.data[offset - 1]) == NULL));
    return offset;
}

/* A cut line is noticed only on the next one, so the blame stays within the record's own text. */
static void recover(struct records *records, struct json_scanner *scanner, size_t start)
{
    struct span text = scanner->text;
    if (text.data[start] == '[') {
        add_fault(records, scanner->offset, scanner->fault, "; nothing in this array was read");
        scanner->offset = text.size;
        return;
    }
    size_t next = next_object_line(text, start);
    add_fault(records, scanner->offset < next ? scanner->offset : start, scanner->fault, "");
    scanner->offset = next;
}

/* Files that were joined, or cut out of an array, have byte order marks and commas in between. */
static bool skip_to_value(struct json_scanner *scanner)
{
    while (json_scan_peek(scanner) >= 0) {
        const char *here = scanner->text.data + scanner->offset;
        if (here[0] == ',') {
            scanner->offset++;
        } else if (strncmp(here, INPUT_BYTE_ORDER_MARK, strlen(INPUT_BYTE_ORDER_MARK)) == 0) {
            scanner->offset += strlen(INPUT_BYTE_ORDER_MARK);
        } else {
            return true;
        }
    }
    return false;
}

bool records_read(struct records *records, const char *path, struct error *error)
{
    *records = (struct records){0};
    if (!input_read_text(path, &records->text, error)) {
        return false;
    }
    struct json_scanner scanner = json_scan_start(buf_span(&records->text));
    while (skip_to_value(&scanner)) {
        size_t start = scanner.offset;
        struct span value;
        if (json_scan_value(&scanner, &value) == JSON_SCAN_OK) {
            add_values(records, value);
        } else {
            recover(records, &scanner, start);
        }
    }
    return true;
}

void records_free(struct records *records)
{
    for (size_t i = 0; i < records->count; i++) {
        free(records->items[i].fault);
    }
    free(records->items);
    buf_free(&records->text);
}
