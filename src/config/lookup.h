/* Finds sections and settings by the names that people type. */
#pragma once

#include "table.h"

/* What a key names. */
struct target {
    const struct setting *setting;
    struct span header; /* the NAME of "header.NAME" */
    bool in_file;       /* the key ended in _file, so the value is a path */
};

/* Ignores letter case, and takes '-' or '.' for '_'. */
bool lookup_same_word(struct span typed, const char *word);

/* Reads "server" or "policy.fast". `name` is empty unless the section is named. */
bool lookup_section(struct span heading, enum section_id *section, struct span *name,
                    struct error *error);

/* `target` borrows from `key`. */
bool lookup_key(enum section_id section, struct span key, struct target *target);

/* Says that lookup_key found nothing, and what may have been meant. Returns false. */
bool lookup_explain_key(enum section_id section, struct span key, struct error *error);

/* The setting with exactly this key, which must exist. */
const struct setting *lookup_setting(enum section_id section, const char *key);
