#include "curate/spelling.h"

#include "connect/retype.h"
#include "format/csv_spelling.h"
#include "model/key.h"
#include "model/value_text.h"

/* By TvKind. They are stored, so they never change. */
static const char kind_letters[] = "nbidszfctTIjxu";

TvValue tv_spell_value(const TvValue *value, TvBuffer *scratch, TvArena *arena)
{
    scratch->length = 0;
    tv_buffer_append_byte(scratch, kind_letters[value->kind]);
    tv_value_append_text(scratch, value);
    return tv_value_copy(tv_bytes(TV_BINARY, scratch->data, scratch->length), arena);
}

bool tv_read_spelled_value(TvValue spelled, TvArena *arena, TvValue *value)
{
    const char *letter = spelled.kind == TV_BINARY && spelled.length > 0
                             ? memchr(kind_letters, spelled.bytes[0], sizeof kind_letters - 1)
                             : NULL;
    if (letter == NULL || !tv_is_utf8(spelled.bytes, spelled.length))
        return false;
    TvKind kind = (TvKind)(letter - kind_letters);
    *value = kind == TV_NULL ? tv_null() : tv_bytes(TV_TEXT, spelled.bytes + 1, spelled.length - 1);
    if (kind == TV_TIME || kind == TV_INTERVAL)
        value->kind = kind;
    if (value->kind != kind && !tv_value_retype(value, kind, arena))
        return false;
    *value = tv_value_copy(*value, arena);
    return true;
}

static bool converts_to(const TvValue *from, const TvValue *to)
{
    g_auto(TvArena) arena = {0};
    TvValue converted;
    return tv_value_convert(from, to->kind, &arena, &converted) &&
           tv_value_compare(&converted, to) == 0;
}

static size_t fraction_length(const TvValue *decimal)
{
    const char *point = memchr(decimal->bytes, '.', decimal->length);
    return point != NULL ? (size_t)(decimal->bytes + decimal->length - point) : 0;
}

/* Such decimals are equal only if their digits are. Zero may have a sign, so signs must be alike.
 */
static bool have_one_scale(const TvValue *left, const TvValue *right)
{
    return fraction_length(left) == fraction_length(right) &&
           (*left->bytes == '-') == (*right->bytes == '-');
}

bool tv_values_agree(const TvValue *left, const TvValue *right)
{
    if (left->kind == TV_NULL || right->kind == TV_NULL)
        return left->kind == right->kind;
    if (left->kind == right->kind && left->kind < TV_FLOAT)
        return left->integer == right->integer;
    if (left->kind == right->kind &&
        (left->kind > TV_DECIMAL || (left->kind == TV_DECIMAL && have_one_scale(left, right))))
        return tv_key_compare(left->bytes, left->length, right->bytes, right->length) == 0;
    if (tv_value_compare(left, right) == 0)
        return true;
    return left->kind != right->kind && (converts_to(left, right) || converts_to(right, left));
}

static bool may_be_written(const TvValue *typed, TvCsvField text)
{
    for (unsigned way = 0; way < 2; way++) {
        TvCsvNumber number;
        TvCsvMoment moment;
        if (tv_kind_is_moment(typed->kind) &&
            tv_csv_read_moment(text, way ? TV_ORDER_MDY : TV_ORDER_DMY, &moment) &&
            moment.micros == tv_moment_micros(*typed))
            return true;
        if (!tv_kind_is_number(typed->kind) || !tv_csv_read_number(text, way ? ',' : '.', &number))
            continue;
        TvValue plain = tv_bytes(TV_TEXT, number.plain, number.length);
        if (!number.like_code && tv_values_agree(typed, &plain))
            return true;
    }
    TvValue trimmed = tv_bytes(TV_TEXT, text.bytes, text.length);
    return tv_values_agree(typed, &trimmed);
}

bool tv_value_is_unchanged(const TvValue *then, const TvValue *now)
{
    if (tv_values_agree(then, now))
        return true;
    const TvValue *text = then->kind == TV_TEXT ? then : now;
    return then->kind != now->kind && text->kind == TV_TEXT &&
           may_be_written(text == then ? now : then,
                          tv_csv_trim((TvCsvField){text->bytes, text->length}));
}
