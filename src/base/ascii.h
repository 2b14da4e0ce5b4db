/* Character classes that, unlike those of ctype.h, ignore the locale. Any thread. */
#pragma once

#include <stdbool.h>

#define ASCII_HEX_DIGITS "0123456789abcdef"

static inline bool ascii_is_digit(int character)
{
    return character >= '0' && character <= '9';
}

static inline bool ascii_is_space(int character)
{
    return character == ' ' || character == '\t' || character == '\n' || character == '\r';
}

static inline bool ascii_is_control(int character)
{
    return (character >= 0 && character < ' ') || character == 0x7f;
}

static inline int ascii_lower(int character)
{
    return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
}

/* From 0 to 15, or -1 if it is not a hex digit. */
static inline int ascii_hex_value(int character)
{
    if (ascii_is_digit(character)) {
        return character - '0';
    }
    int lower = ascii_lower(character);
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}
