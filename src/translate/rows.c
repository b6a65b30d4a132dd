#include "translate/rows.h"

#include "model/key.h"
#include "model/value_text.h"
#include "sql/interval.h"

#include <math.h>

static const double tolerance = 1e-9;

static TvValue *row_at(TvRows rows, size_t row)
{
    return &g_array_index(rows.values, TvValue, row * rows.width);
}

static TvValue keep_text(const char *text, TvArena *arena)
{
    return tv_value_copy(tv_text(text), arena);
}

/* Without case, accents or last spaces. */
static TvValue fold(TvValue text, TvArena *arena)
{
    g_autofree char *lower = g_utf8_casefold(text.bytes, text.length);
    g_autofree char *parted = g_utf8_normalize(lower, -1, G_NORMALIZE_NFD);
    g_autoptr(GString) folded = g_string_new(NULL);
    for (const char *at = parted; *at != '\0'; at = g_utf8_next_char(at))
        if (!g_unichar_ismark(g_utf8_get_char(at)))
            g_string_append_unichar(folded, g_utf8_get_char(at));
    return keep_text(g_strchomp(folded->str), arena);
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static TvValue sort_pieces(TvValue text, const char *separator, bool is_array, TvArena *arena)
{
    /* An array's brackets belong to none of its elements. */
    if (is_array && text.length >= 2)
        text = tv_bytes(TV_TEXT, text.bytes + 1, text.length - 2);
    g_auto(GStrv) pieces = g_strsplit(tv_value_copy(text, arena).bytes, separator, -1);
    qsort(pieces, g_strv_length(pieces), sizeof *pieces, compare_texts);
    g_autofree char *sorted = g_strjoinv(separator, pieces);
    return keep_text(sorted, arena);
}

static TvValue plain_json(TvValue text, TvArena *arena)
{
    g_autoptr(json_t) json =
        json_loadb(text.bytes, text.length, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
    if (json == NULL)
        return tv_bytes(TV_TEXT, text.bytes, text.length);
    if (json_is_string(json))
        return keep_text(json_string_value(json), arena);
    if (!json_is_object(json) && !json_is_array(json))
        return json_is_null(json)      ? tv_null()
               : json_is_boolean(json) ? tv_boolean(json_is_true(json))
                                       : tv_float(json_number_value(json));
    g_autofree char *dumped = json_dumps(json, JSON_SORT_KEYS | JSON_COMPACT);
    return keep_text(dumped, arena);
}

static TvValue normal_value(TvValue value, const TvResultField *field, bool has_moments,
                            TvArena *arena)
{
    TvInterval span;
    bool zoned = false;
    int64_t micros = 0;
    bool is_json = value.kind == TV_JSON;
    if (is_json)
        value = plain_json(value, arena);
    if (value.kind == TV_TIME || value.kind == TV_INTERVAL)
        value.kind = TV_TEXT;
    if (value.kind == TV_TEXT && field->is_interval &&
        tv_interval_read(value.bytes, value.length, &span))
        return tv_float((double)((span.months * 30 + span.days) * TV_MICROS_A_DAY + span.micros));
    if (value.kind == TV_TEXT && has_moments &&
        tv_read_timestamp(value.bytes, value.length, &micros, &zoned))
        return tv_scalar(TV_TIMESTAMP, micros);
    if (value.kind == TV_TEXT && field->representative)
        value = fold(value, arena);
    if (value.kind == TV_TEXT && field->separator != NULL && *field->separator != '\0')
        value = sort_pieces(value, field->separator, is_json, arena);
    if (value.kind == TV_DECIMAL && field->inexact)
        return tv_float(g_ascii_strtod(tv_value_copy(value, arena).bytes, NULL));
    return value;
}

static unsigned kinds_in(TvRows rows, unsigned column)
{
    unsigned kinds = 0;
    for (size_t i = 0; column < rows.width && i < tv_rows_count(rows); i++)
        kinds |= 1U << row_at(rows, i)[column].kind;
    return kinds;
}

void tv_rows_normalize(TvRows source, TvRows target, GArray *fields, TvArena *arena)
{
    for (unsigned i = 0; i < source.width; i++) {
        TvResultField *field = &g_array_index(fields, TvResultField, i);
        unsigned kinds = kinds_in(source, i) | kinds_in(target, i);
        /* SQLite gives a date as text unless it comes straight from a column. */
        bool has_moments = kinds & (1U << TV_DATE | 1U << TV_TIMESTAMP | 1U << TV_TIMESTAMPTZ);
        field->inexact |= (kinds & 1U << TV_FLOAT) != 0 || field->is_interval;
        for (int side = 0; side < 2; side++) {
            TvRows rows = side ? target : source;
            for (size_t j = 0; i < rows.width && j < tv_rows_count(rows); j++)
                row_at(rows, j)[i] = normal_value(row_at(rows, j)[i], field, has_moments, arena);
        }
    }
}

static int compare_values(const TvValue *left, const TvValue *right)
{
    bool reals = (left->kind == TV_FLOAT || right->kind == TV_FLOAT) &&
                 tv_kind_is_number(left->kind) && tv_kind_is_number(right->kind);
    if (reals) {
        double one = left->kind == TV_FLOAT ? left->real : (double)left->integer;
        double other = right->kind == TV_FLOAT ? right->real : (double)right->integer;
        if (isfinite(one - other) && fabs(one - other) <= tolerance * fmax(1, fabs(one)))
            return 0;
    }
    return tv_value_compare(left, right);
}

typedef struct {
    const GArray *fields;
    unsigned first;
    unsigned end;
} Span;

/* The exact columns come first, so that rounding can hardly change the order. */
static int compare_rows(const void *left, const void *right, void *data)
{
    const Span *span = data;
    const TvValue *one = *(const TvValue *const *)left;
    const TvValue *other = *(const TvValue *const *)right;
    for (int inexact = 0; inexact < 2; inexact++)
        for (unsigned i = span->first; i < span->end; i++) {
            bool now = g_array_index(span->fields, TvResultField, i).inexact == inexact;
            int order = now ? compare_values(&one[i], &other[i]) : 0;
            if (order != 0)
                return order;
        }
    return 0;
}

static bool agree(const TvValue *one, const TvValue *other, Span span)
{
    return compare_rows(&one, &other, &span) == 0;
}

bool tv_rows_are_in_step(TvRows source, TvRows target, const GArray *fields)
{
    bool same = tv_rows_count(source) == tv_rows_count(target);
    for (size_t i = 0; same && i < tv_rows_count(source); i++)
        same = agree(row_at(source, i), row_at(target, i), (Span){fields, 0, target.width});
    return same;
}

static GPtrArray *sorted_rows(TvRows rows, size_t first, size_t end, Span *outputs)
{
    GPtrArray *sorted = g_ptr_array_new();
    for (size_t i = first; i < end; i++)
        g_ptr_array_add(sorted, row_at(rows, i));
    g_ptr_array_sort_with_data(sorted, compare_rows, outputs);
    return sorted;
}

static char *describe(const TvValue *given, const TvValue *missed, unsigned width, bool in_order)
{
    g_autofree char *row = tv_values_describe(given, width);
    g_autofree char *other = tv_values_describe(missed, width);
    return g_strdup_printf("MongoDB gives %s%s; the source has %s", row,
                           in_order ? " at this place in the order" : "", other);
}

/* Each of `given` must be one of `allowed`, and none of those may serve twice. */
static char *find_stranger(const GPtrArray *allowed, const GPtrArray *given, Span *outputs,
                           bool in_order)
{
    unsigned next = 0;
    for (unsigned i = 0; i < given->len; i++, next++) {
        unsigned start = next;
        while (next < allowed->len &&
               compare_rows(&allowed->pdata[next], &given->pdata[i], outputs) < 0)
            next++;
        if (next == allowed->len || !agree(allowed->pdata[next], given->pdata[i], *outputs))
            return describe(given->pdata[i], allowed->pdata[MIN(start, allowed->len - 1)],
                            outputs->end, in_order);
    }
    return NULL;
}

char *tv_rows_find_difference(TvRows source, TvRows target, const GArray *fields, size_t offset)
{
    Span outputs = {fields, 0, target.width};
    Span keys = {fields, target.width, source.width};
    size_t count = tv_rows_count(source);
    size_t last = offset + tv_rows_count(target);
    char *difference =
        last > count && last > offset ? g_strdup("MongoDB gives too many rows") : NULL;
    for (size_t first = 0, end = 0; difference == NULL && first < MIN(last, count); first = end) {
        while (end < count && agree(row_at(source, first), row_at(source, end), keys))
            end++;
        if (end <= offset)
            continue;
        g_autoptr(GPtrArray) allowed = sorted_rows(source, first, end, &outputs);
        g_autoptr(GPtrArray) given =
            sorted_rows(target, MAX(first, offset) - offset, MIN(end, last) - offset, &outputs);
        difference = find_stranger(allowed, given, &outputs, source.width > target.width);
    }
    return difference;
}
