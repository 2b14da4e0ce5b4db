/* Names to table rows, with hints for the names that miss. Any thread. */
#include "lookup.h"

#include "hookline/base/mem.h"
#include "hookline/base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_SHOWN_WORD = 24 };

static int fold(char character)
{
    return character == '-' || character == '.' ? '_' : tolower((unsigned char)character);
}

bool lookup_same_word(struct span typed, const char *word)
{
    if (typed.size != strlen(word)) {
        return false;
    }
    for (size_t i = 0; i < typed.size; i++) {
        if (fold(typed.data[i]) != fold(word[i])) {
            return false;
        }
    }
    return true;
}

/* The closest of the words offered so far. */
struct guess {
    char *typed;
    const char *word;
    int distance;
};

static struct guess guess_start(struct span typed)
{
    return (struct guess){mem_copy(typed.data, typed.size), NULL, typed.size > 4 ? 3 : 2};
}

static void guess_offer(struct guess *guess, const char *word)
{
    int distance = text_distance(guess->typed, word);
    if (distance < guess->distance) {
        guess->distance = distance;
        guess->word = word;
    }
}

/* A stray piece of a secret reads as a key, so only what looks like words is ever repeated. */
static const char *guess_shown(const struct guess *guess)
{
    size_t size = strlen(guess->typed);
    bool wordy = size <= LONGEST_SHOWN_WORD &&
                 strspn(guess->typed, "abcdefghijklmnopqrstuvwxyz_-. ") == size;
    bool near = guess->word != NULL && !text_has_control(span_of(guess->typed));
    return wordy || near ? guess->typed : "...";
}

static bool explain_section(struct span word, struct error *error)
{
    struct guess guess = guess_start(word);
    struct buf all = {0};
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        guess_offer(&guess, table_sections[i].word);
        buf_printf(&all, "%s%s%s", i > 0 ? ", " : "", table_sections[i].word,
                   section_is_named(i) ? ".NAME" : "");
    }
    if (guess.word != NULL) {
        error_write(error, "unknown section \"%s\"; did you mean \"%s\"?", guess_shown(&guess),
                    guess.word);
    } else {
        error_write(error, "unknown section \"%s\"; there are %s", guess_shown(&guess), all.data);
    }
    buf_free(&all);
    free(guess.typed);
    return false;
}

static bool check_section_name(enum section_id section, struct span name, struct error *error)
{
    const char *word = table_sections[section].word;
    if (section_is_named(section) && name.size == 0) {
        return error_set(error, "the section \"%s\" needs a name, as in %s.%s", word, word,
                         section == SECTION_POLICY ? DEFAULT_POLICY : "NAME");
    }
    if (!section_is_named(section) && name.size > 0) {
        return error_set(error, "the section \"%s\" takes no name", word);
    }
    return true;
}

bool lookup_section(struct span heading, enum section_id *section, struct span *name,
                    struct error *error)
{
    const char *dot = memchr(heading.data, '.', heading.size);
    size_t word_size = dot != NULL ? (size_t)(dot - heading.data) : heading.size;
    struct span word = span_trim((struct span){heading.data, word_size});
    *name =
        dot != NULL ? span_trim((struct span){dot + 1, heading.size - word_size - 1}) : span_of("");
    for (*section = 0; *section < SECTION_COUNT; (*section)++) {
        if (span_equals_nocase(word, table_sections[*section].word)) {
            return check_section_name(*section, *name, error);
        }
    }
    return explain_section(word, error);
}

static bool cut_file_suffix(struct span *key)
{
    size_t size = strlen(FILE_SUFFIX);
    if (key->size <= size ||
        !span_equals_nocase((struct span){key->data + key->size - size, size}, FILE_SUFFIX)) {
        return false;
    }
    key->size -= size;
    return true;
}

static bool match_header(struct span key, struct target *target)
{
    size_t size = strlen(target->setting->key);
    if (key.size <= size + 1 || fold(key.data[size]) != '_' ||
        !lookup_same_word((struct span){key.data, size}, target->setting->key)) {
        return false;
    }
    target->header = (struct span){key.data + size + 1, key.size - size - 1};
    return true;
}

static bool match(const struct setting *setting, struct span key, struct target *target)
{
    *target = (struct target){.setting = setting, .header = span_of("")};
    target->in_file = setting_has_file_form(setting) && cut_file_suffix(&key);
    return setting->type == VALUE_HEADERS ? match_header(key, target)
                                          : lookup_same_word(key, setting->key);
}

bool lookup_key(enum section_id section, struct span key, struct target *target)
{
    for (size_t i = 0; i < table_setting_count; i++) {
        if (table_settings[i].section == section && match(&table_settings[i], key, target)) {
            return true;
        }
    }
    return false;
}

static const struct setting *find_in_any_section(struct span key)
{
    struct target target;
    for (size_t i = 0; i < table_setting_count; i++) {
        if (match(&table_settings[i], key, &target)) {
            return target.setting;
        }
    }
    return NULL;
}

static void append_key_hint(enum section_id section, struct span key, const char *guessed,
                            struct buf *hint)
{
    const struct setting *elsewhere = find_in_any_section(key);
    if (guessed != NULL) {
        const struct setting *setting = lookup_setting(section, guessed);
        bool in_file = setting_has_file_form(setting) && cut_file_suffix(&key);
        buf_printf(hint, "did you mean \"%s%s%s\"? (%s)", guessed,
                   setting->type == VALUE_HEADERS ? ".NAME" : "", in_file ? FILE_SUFFIX : "",
                   setting->help);
    } else if (elsewhere != NULL) {
        buf_printf(hint, "did you mean to put it in [%s%s]?",
                   table_sections[elsewhere->section].word,
                   section_is_named(elsewhere->section) ? ".NAME" : "");
    } else {
        buf_append_text(hint, "hookline.conf(5) lists the keys");
    }
}

bool lookup_explain_key(enum section_id section, struct span key, struct error *error)
{
    struct guess guess = guess_start(key);
    struct span stem = key;
    cut_file_suffix(&stem);
    struct guess stem_guess = guess_start(stem);
    for (size_t i = 0; i < table_setting_count; i++) {
        if (table_settings[i].section == section) {
            guess_offer(&guess, table_settings[i].key);
            guess_offer(&stem_guess, table_settings[i].key);
        }
    }
    struct buf hint = {0};
    append_key_hint(section, key, guess.word != NULL ? guess.word : stem_guess.word, &hint);
    error_write(error, "unknown key \"%s\" in [%s]; %s", guess_shown(&guess),
                table_sections[section].word, hint.data);
    buf_free(&hint);
    free(stem_guess.typed);
    free(guess.typed);
    return false;
}

const struct setting *lookup_setting(enum section_id section, const char *key)
{
    const struct setting *setting = table_settings;
    while (setting->section != section || strcmp(setting->key, key) != 0) {
        setting++;
    }
    return setting;
}
