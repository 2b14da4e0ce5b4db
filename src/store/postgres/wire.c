/* Binary costs the server less than text does, and needs no escaping. Any thread. */
#include "wire.h"

#include "hookline/base/text.h"

#include <endian.h>
#include <math.h>
#include <string.h>

/* The built-in types' numbers, which never change. */
enum {
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_INT8 = 20,
    OID_INT2 = 21,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_FLOAT8 = 701,
    OID_NUMERIC = 1700,
};

static const struct {
    Oid one;
    Oid array;
} TYPES[] = {
    [SQL_INTEGER] = {OID_INT8, 1016},  [SQL_REAL] = {OID_FLOAT8, 1022},
    [SQL_TEXT] = {OID_TEXT, 1009},     [SQL_BLOB] = {OID_BYTEA, 1001},
    [SQL_PAYLOAD] = {OID_BYTEA, 1001}, [SQL_KEYS] = {1016, 0},
};

enum { ARRAY_LENGTH_OFFSET = 12 };

static void append_32(struct buf *out, uint32_t number)
{
    number = htobe32(number);
    buf_append(out, &number, sizeof number);
}

static void append_64(struct buf *out, const void *bits)
{
    uint64_t number;
    memcpy(&number, bits, sizeof number);
    number = htobe64(number);
    buf_append(out, &number, sizeof number);
}

static void set_32(char *place, size_t size)
{
    uint32_t number = htobe32((uint32_t)size);
    memcpy(place, &number, sizeof number);
}

static uint64_t read_unsigned(const char *bytes, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++) {
        number = number << 8 | (unsigned char)bytes[i];
    }
    return number;
}

/* One dimension, flags, the elements' type, their number, and the first index. */
static void start_array(struct buf *out, Oid element_type, size_t length)
{
    const uint32_t header[] = {1, 0, element_type, (uint32_t)length, 1};
    for (size_t i = 0; i < sizeof header / sizeof header[0]; i++) {
        append_32(out, header[i]);
    }
}

static void append_keys(struct buf *out, struct span keys)
{
    start_array(out, OID_INT8, keys.size / sizeof(int64_t));
    for (size_t at = 0; at < keys.size; at += sizeof(int64_t)) {
        append_32(out, sizeof(int64_t));
        append_64(out, keys.data + at);
    }
}

/* Text that the server refused would fail every request of its transaction, each time. */
static void append_value(struct buf *out, const struct sql_value *value)
{
    switch (value->type) {
    case SQL_INTEGER:
        append_64(out, &value->integer);
        break;
    case SQL_REAL:
        append_64(out, &value->real);
        break;
    case SQL_TEXT:
        text_append_repaired(out, value->bytes);
        break;
    case SQL_KEYS:
        append_keys(out, value->bytes);
        break;
    default:
        buf_append(out, value->bytes.data, value->bytes.size);
    }
}

void wire_set_values(struct parameters *parameters, struct sql_values values)
{
    parameters->count = (int)values.count;
    for (size_t i = 0; i < values.count; i++) {
        parameters->types[i] = TYPES[values.items[i].type].one;
        parameters->nulls[i] = values.items[i].null;
        if (!values.items[i].null) {
            append_value(&parameters->values[i], &values.items[i]);
        }
    }
}

static void append_element(struct buf *array, const struct sql_value *value)
{
    if (array->size == 0) {
        start_array(array, TYPES[value->type].one, 0);
    }
    char *length = array->data + ARRAY_LENGTH_OFFSET;
    set_32(length, read_unsigned(length, sizeof(uint32_t)) + 1);

    append_32(array, UINT32_MAX); /* the size of a NULL */
    if (!value->null) {
        size_t start = array->size;
        append_value(array, value);
        set_32(array->data + start - sizeof(uint32_t), array->size - start);
    }
}

size_t wire_append_row(struct parameters *parameters, struct sql_values values)
{
    size_t size = 0;
    parameters->count = (int)values.count;
    for (size_t i = 0; i < values.count; i++) {
        parameters->types[i] = TYPES[values.items[i].type].array;
        append_element(&parameters->values[i], &values.items[i]);
        size += parameters->values[i].size;
    }
    return size;
}

void wire_clear(struct parameters *parameters)
{
    for (int i = 0; i < parameters->count; i++) {
        buf_free(&parameters->values[i]);
        parameters->nulls[i] = false;
    }
    parameters->count = 0;
}

static int64_t read_signed(struct span bytes)
{
    uint64_t sign = UINT64_C(1) << (bytes.size * 8 - 1);
    return (int64_t)((read_unsigned(bytes.data, bytes.size) ^ sign) - sign);
}

/* The type of a sum: a count of digits, the first one's power of 10,000, a sign, a scale, and then
 * the digits, all of two bytes. */
static double read_numeric(struct span bytes)
{
    int64_t power = read_signed((struct span){bytes.data + 2, 2});
    double number = 0;
    for (size_t at = 8; at < bytes.size; at += 2) {
        number += (double)read_unsigned(bytes.data + at, 2) * pow(10000, (double)power--);
    }
    return read_unsigned(bytes.data + 4, 2) != 0 ? -number : number;
}

static double read_double(struct span bytes)
{
    uint64_t bits = read_unsigned(bytes.data, bytes.size);
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static struct sql_value of_integer(int64_t integer)
{
    return (struct sql_value){.type = SQL_INTEGER, .integer = integer, .real = (double)integer};
}

static struct sql_value of_real(double real)
{
    int64_t integer = fabs(real) < (double)INT64_MAX ? (int64_t)real : 0;
    return (struct sql_value){.type = SQL_REAL, .integer = integer, .real = real};
}

struct sql_value wire_read(const PGresult *result, int row, int column)
{
    if (PQgetisnull(result, row, column)) {
        return sql_null(SQL_TEXT);
    }
    struct span bytes = {PQgetvalue(result, row, column), (size_t)PQgetlength(result, row, column)};
    switch (PQftype(result, column)) {
    case OID_BOOL:
    case OID_INT2:
    case OID_INT4:
    case OID_INT8:
        return of_integer(read_signed(bytes));
    case OID_FLOAT8:
        return of_real(read_double(bytes));
    case OID_NUMERIC:
        return of_real(read_numeric(bytes));
    case OID_BYTEA:
        return sql_blob(bytes);
    default:
        return sql_span(bytes);
    }
}
