#include "base/hash.h"
#include "cluster/exchange.h"
#include "model/value_text.h"

#include <math.h>

enum { HASHED_TEXT_BYTES = 512 };

/* A fraction keeps few digits, so that it meets itself after being rounded to text. */
static uint64_t hash_number(double number)
{
    if (isnan(number))
        return 1;
    double rounded = (number == floor(number) ? number : (double)(float)number) + 0.0;
    uint64_t bits = 0;
    memcpy(&bits, &rounded, sizeof bits);
    return bits;
}

/* `text` ends with a zero byte. */
static bool hash_spelt_value(const char *text, size_t length, uint64_t *hash)
{
    const char *start = text + strspn(text, " \t\n\v\f\r");
    if (!g_ascii_isdigit(*start) && strchr("+-.", *start) == NULL)
        return false;
    char *end = NULL;
    *hash = hash_number(g_ascii_strtod(start, &end));
    if (end > start && *end == '\0')
        return true;
    int64_t micros = 0;
    bool zoned = false;
    bool is_moment = tv_read_timestamp(text, length, &micros, &zoned);
    *hash = (uint64_t)micros;
    return is_moment;
}

static uint64_t hash_text(const char *bytes, size_t length)
{
    char folded[HASHED_TEXT_BYTES + 1];
    length = MIN(length, HASHED_TEXT_BYTES);
    while (length > 0 && g_ascii_isspace(bytes[length - 1]))
        length--;
    for (size_t i = 0; i < length; i++)
        folded[i] = (char)(bytes[i] >= 'a' && bytes[i] <= 'z' ? bytes[i] - 'a' + 'A' : bytes[i]);
    folded[length] = '\0';
    uint64_t hash = 0;
    return hash_spelt_value(folded, length, &hash) ? hash : tv_hash_bytes(folded, length, 0);
}

static uint64_t hash_value(const TvValue *value)
{
    char text[TV_SCALAR_TEXT_SIZE];
    switch (value->kind) {
    case TV_NULL:
        return 0;
    case TV_BOOLEAN:
    case TV_INTEGER:
        return hash_number((double)value->integer);
    case TV_FLOAT:
        return hash_number(value->real);
    case TV_DATE:
        return (uint64_t)(value->integer * TV_MICROS_A_DAY);
    case TV_TIMESTAMP:
    case TV_TIMESTAMPTZ:
        return (uint64_t)value->integer;
    case TV_UUID:
        return hash_text(text, (size_t)(tv_write_uuid(text, value->bytes) - text));
    default:
        return hash_text(value->bytes, value->length);
    }
}

unsigned tv_route_by_hash(const TvValue *row, const unsigned *key, unsigned count, unsigned ranks)
{
    uint64_t hash = 0;
    for (unsigned i = 0; i < count; i++)
        hash = tv_hash_integer(hash + hash_value(&row[key[i]]));
    return (unsigned)tv_hash_partition(hash, ranks);
}
