#include "translate/survey.h"

#include "base/hash.h"
#include "format/bson_write.h"
#include "model/key.h"
#include "model/layout.h"
#include "sql/quote.h"

#include <math.h>

enum { UNICODE_SIZE = 0x110000, DATE_LENGTH = 10, SECONDS_LENGTH = 19 };

struct TvSurvey {
    GHashTable *tables;
    GHashTable *answers;
    TvArena arena;
};

static void table_facts_free(TvTableFacts *facts)
{
    for (unsigned i = 0; i < facts->column_count; i++)
        g_string_free(facts->columns[i].letters, TRUE);
    g_free(facts->columns);
    g_free(facts);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvTableFacts, table_facts_free)

TvSurvey *tv_survey_new(void)
{
    TvSurvey *survey = g_new0(TvSurvey, 1);
    survey->tables = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)table_facts_free);
    survey->answers =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    return survey;
}

void tv_survey_free(TvSurvey *survey)
{
    g_hash_table_unref(survey->tables);
    g_hash_table_unref(survey->answers);
    tv_arena_clear(&survey->arena);
    g_free(survey);
}

bool tv_stream_values(TvStream *rows, GArray *values, TvArena *arena, GError **error)
{
    TvBatch batch = {0};
    do {
        if (!tv_stream_next(rows, &batch, error))
            return false;
        for (size_t i = 0; i < batch.rows * batch.width; i++) {
            TvValue value = tv_value_copy(batch.values[i], arena);
            g_array_append_val(values, value);
        }
    } while (batch.rows > 0);
    return true;
}

bool tv_query_values(TvSource *source, const char *sql, GArray *values, TvArena *arena,
                     GError **error)
{
    g_auto(TvResult) result = {0};
    return source->driver->query(source, sql, NULL, 0, &result, error) &&
           tv_stream_values(result.rows, values, arena, error);
}

const GArray *tv_survey_ask(TvSurvey *survey, TvSource *source, const char *sql, GError **error)
{
    g_autofree char *key = g_strconcat(source->name, "\n", sql, NULL);
    const GArray *known = g_hash_table_lookup(survey->answers, key);
    if (known != NULL)
        return known;
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(TvValue));
    if (!tv_query_values(source, sql, values, &survey->arena, error))
        return NULL;
    g_hash_table_insert(survey->answers, g_steal_pointer(&key), g_array_ref(values));
    return values;
}

/* `seen` is a bit for each code point, made when the first is met. */
static void see_text(TvColumnFacts *facts, const TvValue *text, uint8_t **seen)
{
    const char *end = text->bytes + text->length;
    facts->has_unfolded |= text->length > 0 && end[-1] == ' ';
    for (const char *at = text->bytes; at < end; at = g_utf8_next_char(at)) {
        facts->has_unfolded |= (uint8_t)*at >= 'a';
        if ((uint8_t)*at < 0x80)
            continue;
        gunichar letter = g_utf8_get_char(at);
        if (*seen == NULL)
            *seen = g_malloc0(UNICODE_SIZE / 8);
        (*seen)[letter / 8] |= (uint8_t)(1U << letter % 8);
    }
}

static void see_value(TvColumnFacts *facts, const TvValue *value, uint8_t **seen)
{
    char decimal[16];
    facts->kinds |= 1U << value->kind;
    if (value->kind == TV_TEXT) {
        see_text(facts, value, seen);
    } else if (value->kind == TV_DECIMAL) {
        facts->has_whole |= memchr(value->bytes, '.', value->length) == NULL;
        facts->has_unfit |= value->length > TV_DECIMAL128_DIGITS &&
                            !tv_decimal128_encode(value->bytes, value->length, decimal);
    } else if (value->kind == TV_FLOAT) {
        facts->has_unfit |= isnan(value->real);
    } else if (value->kind == TV_TIMESTAMP || value->kind == TV_TIMESTAMPTZ) {
        facts->has_millis |= value->integer % G_USEC_PER_SEC != 0;
        facts->has_micros |= value->integer % 1000 != 0;
    }
}

static void see_key(const TvTable *table, const TvValue *row, TvBuffer *key, GArray *hashes)
{
    key->length = 0;
    for (unsigned i = 0; i < table->key.count; i++)
        tv_key_append(key, &row[table->key.at[i]]);
    uint64_t hash = tv_hash_bytes(key->data, key->length, 0);
    g_array_append_val(hashes, hash);
}

static int compare_hashes(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(uint64_t));
}

static bool key_holds(const TvTable *table, const TvTableFacts *facts, GArray *hashes)
{
    g_array_sort(hashes, compare_hashes);
    for (unsigned i = 1; i < hashes->len; i++)
        if (g_array_index(hashes, uint64_t, i) == g_array_index(hashes, uint64_t, i - 1))
            return false;
    for (unsigned i = 0; i < table->key.count; i++)
        if (facts->columns[table->key.at[i]].kinds & (1U << TV_NULL | 1U << TV_JSON))
            return false;
    return table->key.count > 0 && !table->key_refuted;
}

static bool read_rows(const TvTable *table, TvTableFacts *facts, uint8_t **seen, GError **error)
{
    TvScan *scan = tv_table_scan(table, NULL, error);
    if (scan == NULL)
        return false;
    g_autoptr(TvStream) rows = tv_scan_to_stream(scan);
    g_autoptr(GArray) hashes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_auto(TvBuffer) key = {0};
    TvBatch batch = {0};
    do {
        if (!tv_stream_next(rows, &batch, error))
            return false;
        for (size_t i = 0; i < batch.rows; i++) {
            const TvValue *row = tv_batch_row(&batch, i);
            for (size_t j = 0; j < batch.width; j++)
                see_value(&facts->columns[j], &row[j], &seen[j]);
            if (table->key.count > 0 && !table->key_enforced)
                see_key(table, row, &key, hashes);
        }
        facts->rows += batch.rows;
    } while (batch.rows > 0);
    facts->key_holds = key_holds(table, facts, hashes);
    return true;
}

/* Each row is a class of moment, a length, a separator and whether a Z ends it. */
static TvSpelling find_rule(const GArray *found, bool zoned)
{
    TvSpelling rule = {.zulu = zoned};
    unsigned *lengths = rule.lengths;
    for (unsigned i = 0; i < found->len; i += 4) {
        const TvValue *row = &g_array_index(found, TvValue, i);
        char separator = row[2].length > 0 ? row[2].bytes[0] : rule.separator;
        if (lengths[row[0].integer] != 0 || row[3].integer != zoned ||
            (rule.separator != '\0' && separator != rule.separator))
            return (TvSpelling){0};
        lengths[row[0].integer] = (unsigned)row[1].integer - zoned;
        rule.separator = separator;
    }
    lengths[1] = lengths[1] ? lengths[1] : lengths[2] ? lengths[2] : MAX(lengths[0], DATE_LENGTH);
    lengths[0] = lengths[0] ? lengths[0] : lengths[1];
    lengths[2] = lengths[2] ? lengths[2] : lengths[1];
    rule.separator = rule.separator == 'T' ? 'T' : ' ';
    /* Otherwise the texts would not sort as the moments do. */
    bool sorts = lengths[0] <= lengths[1] && lengths[1] <= lengths[2] &&
                 lengths[2] <= strlen("2024-01-31 13:05:00.000000") &&
                 (lengths[1] >= SECONDS_LENGTH || lengths[1] == lengths[2]) &&
                 (!zoned || lengths[0] == lengths[2]);
    return sorts ? rule : (TvSpelling){0};
}

static bool read_spelling(TvSurvey *survey, const TvTable *table, unsigned column,
                          TvSpelling *spelling, GError **error)
{
    TvKind kind = table->columns[column].type.kind;
    unsigned length = kind == TV_DATE ? DATE_LENGTH : SECONDS_LENGTH;
    *spelling = (TvSpelling){{length, length, length}, ' '};
    if (!tv_kind_is_moment(kind) || table->sql_name == NULL ||
        table->source->dialect != TV_DIALECT_SQLITE)
        return true;
    g_autofree char *name = tv_sql_quote_name(TV_DIALECT_SQLITE, table->columns[column].name);
    g_autofree char *sql = g_strdup_printf(
        "SELECT DISTINCT (trim(substr(c, 12), '0:.Z') <> '') + (trim(substr(c, 20), '0.Z') <> ''),"
        " length(c), substr(c, 11, 1), substr(c, -1) = 'Z' FROM (SELECT %s AS c FROM %s)"
        " WHERE c GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*'",
        name, table->sql_name);
    const GArray *found = tv_survey_ask(survey, table->source, sql, error);
    if (found != NULL)
        *spelling = find_rule(found, kind == TV_TIMESTAMPTZ);
    return found != NULL;
}

static GString *take_letters(uint8_t *seen)
{
    GString *letters = g_string_new(NULL);
    for (gunichar letter = 0; seen != NULL && letter < UNICODE_SIZE; letter++)
        if (seen[letter / 8] >> letter % 8 & 1)
            g_string_append_unichar(letters, letter);
    g_free(seen);
    return letters;
}

const TvTableFacts *tv_survey_table(TvSurvey *survey, const TvTable *table, GError **error)
{
    const TvTableFacts *known = g_hash_table_lookup(survey->tables, table);
    if (known != NULL)
        return known;
    g_autoptr(TvTableFacts) facts = g_new0(TvTableFacts, 1);
    facts->column_count = table->column_count;
    facts->columns = g_new0(TvColumnFacts, table->column_count);
    g_autofree uint8_t **seen = g_new0(uint8_t *, table->column_count);
    bool done = read_rows(table, facts, seen, error);
    for (unsigned i = 0; i < table->column_count; i++) {
        facts->columns[i].letters = take_letters(seen[i]);
        done = done && read_spelling(survey, table, i, &facts->columns[i].spelling, error);
    }
    if (!done)
        return NULL;
    g_hash_table_insert(survey->tables, (void *)table, facts);
    return g_steal_pointer(&facts);
}
