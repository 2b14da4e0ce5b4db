/* The JSON scanner takes exactly what SQLite's parser takes, whether it skips a value or steps
 * through it. */
#include "fuzz.h"
#include "hookline/base/json_scan.h"

static enum json_scan_result step(struct json_scanner *scanner, bool in_object, bool first)
{
    struct span name;
    return in_object ? json_scan_member(scanner, first, &name) : json_scan_element(scanner, first);
}

/* Steps through the outermost object or array, as the readers of events and batches do. */
static bool walks(struct span text)
{
    struct json_scanner scanner = json_scan_start(text);
    bool in_object = json_scan_peek(&scanner) == '{';
    enum json_scan_result result = step(&scanner, in_object, true);
    for (; result == JSON_SCAN_OK; result = step(&scanner, in_object, false)) {
        struct span value;
        if (json_scan_value(&scanner, &value) != JSON_SCAN_OK) {
            return false;
        }
        REQUIRE(fuzz_is_inside(value, text));
    }
    return result == JSON_SCAN_END && json_scan_peek(&scanner) < 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span text = {(const char *)data, size};
    struct json_scanner scanner = json_scan_start(text);
    struct span past_mark = {text.data + scanner.offset, size - scanner.offset};
    int opening = json_scan_peek(&scanner);
    struct span value;
    enum json_scan_result result = json_scan_value(&scanner, &value);
    REQUIRE(scanner.offset <= size);
    if (result == JSON_SCAN_OK) {
        REQUIRE(fuzz_is_inside(value, text) && span_trim(value).size == value.size);
    } else {
        struct error error;
        json_scan_explain(&scanner, &error);
        fuzz_check_error(&error);
    }
    if (result != JSON_SCAN_TOO_DEEP) {
        bool valid = result == JSON_SCAN_OK && json_scan_peek(&scanner) < 0;
        REQUIRE(valid == fuzz_is_json(past_mark));
        REQUIRE((opening != '{' && opening != '[') || valid == walks(text));
    }
    return 0;
}
