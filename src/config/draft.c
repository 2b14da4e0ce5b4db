/* The blocks and assignments of a draft, and the naming of their sources in errors. Any thread. */
#include "draft.h"

#include "hookline/base/mem.h"

#include <stdlib.h>
#include <string.h>

static struct block *add_block(struct draft *draft, enum section_id section, struct span name,
                               struct origin origin)
{
    struct block *block = mem_alloc(sizeof *block);
    block->section = section;
    block->name = mem_copy(name.data, name.size);
    block->origin = origin;
    list_init(&block->assignments);
    list_append(&draft->blocks, &block->node);
    return block;
}

static void add_assignment(struct block *block, const struct target *target, struct span value,
                           struct origin origin)
{
    struct assignment *assignment = mem_alloc(sizeof *assignment);
    assignment->setting = target->setting;
    assignment->header = mem_copy(target->header.data, target->header.size);
    assignment->value = mem_copy(value.data, value.size);
    assignment->in_file = target->in_file;
    assignment->origin = origin;
    list_append(&block->assignments, &assignment->node);
}

static void free_assignment(struct assignment *assignment)
{
    free(assignment->header);
    free(assignment->value);
    free(assignment);
}

struct block *draft_next(const struct draft *draft, enum section_id section,
                         const struct block *block)
{
    struct list *node = block != NULL ? block->node.next : draft->blocks.next;
    for (; node != &draft->blocks; node = node->next) {
        struct block *next = CONTAINER_OF(node, struct block, node);
        if (next->section == section) {
            return next;
        }
    }
    return NULL;
}

static struct block *find_block(const struct draft *draft, enum section_id section,
                                struct span name)
{
    struct block *block = draft_next(draft, section, NULL);
    while (block != NULL && !span_equals_nocase(name, block->name)) {
        block = draft_next(draft, section, block);
    }
    return block;
}

static void add_preset(struct draft *draft, const struct preset *preset, struct origin origin)
{
    struct block *block = find_block(draft, SECTION_POLICY, span_of(preset->policy));
    if (block == NULL) {
        block = add_block(draft, SECTION_POLICY, span_of(preset->policy), origin);
    }
    struct target target = {lookup_setting(SECTION_POLICY, preset->key), span_of(""), false};
    add_assignment(block, &target, span_of(preset->value), origin);
}

void draft_init(struct draft *draft)
{
    struct origin origin = {LAYER_PRESET, "the defaults", 0};
    *draft = (struct draft){0};
    list_init(&draft->blocks);
    for (enum section_id section = 0; section < SECTION_COUNT; section++) {
        if (!section_is_named(section)) {
            add_block(draft, section, span_of(""), origin);
        }
    }
    add_block(draft, SECTION_POLICY, span_of(DEFAULT_POLICY), origin);
    for (size_t i = 0; i < table_preset_count; i++) {
        add_preset(draft, &table_presets[i], origin);
    }
}

static void free_block(struct block *block)
{
    for (struct list *node; (node = list_pop(&block->assignments)) != NULL;) {
        free_assignment(CONTAINER_OF(node, struct assignment, node));
    }
    free(block->name);
    free(block);
}

void draft_free(struct draft *draft)
{
    for (struct list *node; (node = list_pop(&draft->blocks)) != NULL;) {
        free_block(CONTAINER_OF(node, struct block, node));
    }
}

struct block *draft_open(struct draft *draft, enum section_id section, struct span name,
                         struct origin origin, struct error *error)
{
    struct block *block = find_block(draft, section, name);
    if (block != NULL) {
        return block;
    }
    block = add_block(draft, section, name, origin);
    if (!table_sections[section].check_name(block->name, error)) {
        error_prefix(error, "the name of this %s", table_sections[section].word);
        return NULL;
    }
    return block;
}

static int name_size(struct origin origin)
{
    return (int)(origin.layer == LAYER_ENVIRONMENT ? strcspn(origin.name, "=")
                                                   : strlen(origin.name));
}

static bool explain_repeat(const struct assignment *earlier, struct error *error)
{
    const char *key = earlier->setting->key;
    if (earlier->origin.layer == LAYER_ENVIRONMENT) {
        return error_set(error, "%.*s sets it too; unset one of the two",
                         name_size(earlier->origin), earlier->origin.name);
    }
    bool list = earlier->setting->type == VALUE_RULES || earlier->setting->type == VALUE_NAMES;
    return error_set(error, "\"%s\" is already set on line %d; %s", key, earlier->origin.line,
                     list ? "join the values with commas" : "keep one of the two");
}

static bool drop_earlier(struct block *block, const struct target *target, enum layer layer,
                         struct error *error)
{
    for (struct list *node = block->assignments.next; node != &block->assignments;) {
        struct assignment *earlier = CONTAINER_OF(node, struct assignment, node);
        node = node->next;
        if (earlier->setting != target->setting ||
            !span_equals_nocase(target->header, earlier->header)) {
            continue;
        }
        if (earlier->origin.layer == layer && layer != LAYER_FLAG) {
            return explain_repeat(earlier, error);
        }
        list_remove(&earlier->node);
        free_assignment(earlier);
    }
    return true;
}

bool block_assign(struct block *block, const struct target *target, struct span value,
                  struct origin origin, bool append, struct error *error)
{
    if (!append && !drop_earlier(block, target, origin.layer, error)) {
        return false;
    }
    add_assignment(block, target, value, origin);
    return true;
}

const struct assignment *block_find(const struct block *block, const char *key)
{
    const struct assignment *found = NULL;
    LIST_EACH (node, &block->assignments) {
        const struct assignment *assignment = CONTAINER_OF(node, struct assignment, node);
        if (strcmp(assignment->setting->key, key) == 0) {
            found = assignment;
        }
    }
    return found;
}

bool origin_blame(struct origin origin, struct error *error)
{
    if (origin.layer == LAYER_FILE) {
        return error_wrap(error, "%s:%d", origin.name, origin.line);
    }
    return error_wrap(error, "%.*s", name_size(origin), origin.name);
}

static const char *dot_before(const char *text)
{
    return text[0] != '\0' ? "." : "";
}

bool assignment_blame(const struct block *block, const struct assignment *assignment,
                      struct error *error)
{
    error_prefix(error, "%s%s%s.%s%s", table_sections[block->section].word, dot_before(block->name),
                 block->name, assignment->setting->key, assignment->in_file ? FILE_SUFFIX : "");
    return origin_blame(assignment->origin, error);
}

bool block_blame(const struct block *block, const char *key, struct error *error)
{
    const struct assignment *assignment = key != NULL ? block_find(block, key) : NULL;
    if (assignment != NULL) {
        return assignment_blame(block, assignment, error);
    }
    error_prefix(error, "%s%s%s", table_sections[block->section].word, dot_before(block->name),
                 block->name);
    return origin_blame(block->origin, error);
}
