/* One setting's value, to and from text. `holder` is the struct that its section fills. */
#pragma once

#include "table.h"

/* Replaces the value, or adds to it if it is a list of rules or a block of headers. An empty text
 * unsets a string or a list. A header is given as "Name: value". */
bool value_parse(const struct setting *setting, void *holder, const char *text,
                 struct error *error);

/* Appends what value_parse reads, with no mask. A value that is not set appends nothing. */
void value_format(const struct setting *setting, const void *holder, struct buf *out);

/* Frees what the settings of this section own in `holder`. */
void value_release_section(enum section_id section, void *holder);
