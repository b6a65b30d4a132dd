#include "translate/spelling.h"

#include "sql/quote.h"
#include "translate/values.h"

enum { DATE_LENGTH = 10, SECONDS_LENGTH = 19 };

#define DATE_FIRST "c GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*'"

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

/* `from` gives the values as "c". */
static bool list_spellings(TvSource *source, const char *from, GArray *found, TvArena *arena,
                           GError **error)
{
    /* Mostly all have the shape of the first, which is far quicker to see. */
    g_autofree char *first =
        g_strdup_printf("(SELECT c FROM %s WHERE " DATE_FIRST " LIMIT 1)", from);
    g_autofree char *others = g_strdup_printf(
        "SELECT 1 FROM %s WHERE length(c) <> (SELECT length(c) FROM %s) OR length(c) > 10 AND"
        " (substr(c, 11, 1), substr(c, -1) = 'Z') <> (SELECT substr(c, 11, 1), substr(c, -1) = 'Z'"
        " FROM %s) LIMIT 1",
        from, first, first);
    if (!tv_query_values(source, others, found, arena, error))
        return false;
    g_autofree char *sql = g_strdup_printf(
        "SELECT DISTINCT (trim(substr(c, 12), '0:.Z') <> '') + (trim(substr(c, 20), '0.Z') <> ''),"
        " length(c), substr(c, 11, 1), substr(c, -1) = 'Z' FROM %s WHERE " DATE_FIRST,
        found->len > 0 ? from : first);
    return tv_query_values(source, sql, g_array_set_size(found, 0), arena, error);
}

bool tv_spelling_read(const TvTable *table, unsigned column, TvSpelling *spelling, GError **error)
{
    TvKind kind = table->columns[column].type.kind;
    unsigned length = kind == TV_DATE ? DATE_LENGTH : SECONDS_LENGTH;
    *spelling = (TvSpelling){{length, length, length}, ' '};
    if (!tv_kind_is_moment(kind) || table->sql_name == NULL ||
        table->source->dialect != TV_DIALECT_SQLITE)
        return true;
    g_autofree char *name = tv_sql_quote_name(TV_DIALECT_SQLITE, table->columns[column].name);
    g_autofree char *from = g_strdup_printf("(SELECT %s AS c FROM %s)", name, table->sql_name);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(TvValue));
    g_auto(TvArena) arena = {0};
    if (!list_spellings(table->source, from, found, &arena, error))
        return false;
    *spelling = find_rule(found, kind == TV_TIMESTAMPTZ);
    return true;
}
