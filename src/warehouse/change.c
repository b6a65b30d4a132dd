#include "warehouse/change.h"

#include "base/hash.h"
#include "model/key.h"
#include "model/key_text.h"
#include "model/value_text.h"

/* Sources differ in whether they have booleans, dates and zones. */
static TvValue plain(TvEtlRun *run, TvValue value)
{
    if (value.kind == TV_BOOLEAN)
        value.kind = TV_INTEGER;
    if (tv_kind_is_moment(value.kind) && !tv_value_convert(&value, TV_DATE, &run->arena, &value))
        value.kind = TV_TIMESTAMP;
    return value;
}

/* Only where the integer is written back the same: "007" stays text. */
static TvValue as_integer_if_one(TvValue text)
{
    int64_t integer = 0;
    char digits[TV_SCALAR_TEXT_SIZE];
    bool is_integer = text.length > 0 && tv_read_integer(text.bytes, text.length, &integer) &&
                      tv_write_integer(digits, integer) - digits == text.length &&
                      memcmp(digits, text.bytes, text.length) == 0;
    return is_integer ? tv_integer(integer) : text;
}

static TvValue spell(TvEtlRun *run, const TvValue *row, const unsigned *at, unsigned count)
{
    TvValue *parts = tv_arena_alloc(&run->arena, count * sizeof *parts);
    for (unsigned i = 0; i < count; i++)
        parts[i] = plain(run, row[at != NULL ? at[i] : i]);
    run->buffer.length = 0;
    tv_spell_key(&run->buffer, parts, count);
    return tv_value_copy(tv_bytes(TV_TEXT, run->buffer.data, run->buffer.length), &run->arena);
}

TvValue tv_source_key(TvEtlRun *run, const TvValue *row, const unsigned *at, unsigned count)
{
    TvValue first = row[at != NULL ? at[0] : 0];
    if (G_LIKELY(count == 1 && first.kind == TV_INTEGER))
        return tv_integer(first.integer);
    if (count > 1)
        return spell(run, row, at, count);
    bool needs_no_escapes = (first.kind == TV_TEXT || first.kind == TV_JSON) &&
                            (first.length == 0 || *first.bytes != '\\');
    return as_integer_if_one(needs_no_escapes ? tv_bytes(TV_TEXT, first.bytes, first.length)
                                              : spell(run, row, at, 1));
}

TvValue tv_source_key_text(TvEtlRun *run, TvValue key)
{
    if (key.kind != TV_INTEGER)
        return key;
    char *start = tv_arena_reserve(&run->arena, TV_SCALAR_TEXT_SIZE);
    char *end = tv_write_integer(start, key.integer);
    tv_arena_commit(&run->arena, end);
    return tv_bytes(TV_TEXT, start, (size_t)(end - start));
}

/* Text needs no order here, so it is spared the escaping of a key. No key starts with its mark. */
static inline void append_text(TvBuffer *out, const TvValue *text)
{
    char *at = tv_buffer_extend(out, 1 + sizeof text->length + text->length);
    *at = 'T';
    at = mempcpy(at + 1, &text->length, sizeof text->length);
    if (text->length > 0)
        memcpy(at, text->bytes, text->length);
}

uint64_t tv_row_digest(TvEtlRun *run, const TvValue *row, unsigned count)
{
    run->buffer.length = 0;
    for (unsigned i = 0; i < count; i++) {
        if (row[i].kind == TV_TEXT)
            append_text(&run->buffer, &row[i]);
        else
            tv_key_append(&run->buffer, &row[i]);
    }
    return tv_hash_bytes(run->buffer.data, run->buffer.length, 0);
}
