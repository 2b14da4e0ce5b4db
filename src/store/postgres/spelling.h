/* Converts a statement from SQLite's spelling to PostgreSQL's. Any thread. */
#pragma once

/* The caller frees the result. Statements are the program's own text, never a user's. */
char *spelling_convert(const char *text);
