#include "translate/mql.h"

#include "format/bson_write.h"
#include "sql/quote.h"

enum { MOST_PIECES = 9, MOST_WORKING_BYTES = 256 << 20, MOST_NAME_LENGTH = 40 };

const char *tv_refuse(TvTranslator *t, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (t->refusal == NULL)
        tv_fail_at(&t->refusal, t->at, "%s", reason);
    return "null";
}

bool tv_stopped(TvTranslator *t)
{
    if (t->arena.size > MOST_WORKING_BYTES)
        tv_refuse(t, "the statement is too large, or nests too deeply, for one pipeline");
    return t->refusal != NULL || t->failure != NULL;
}

void *tv_keep(TvTranslator *t, const void *bytes, size_t size)
{
    return tv_arena_copy(&t->arena, bytes, size);
}

const char *tv_format(TvTranslator *t, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return tv_keep(t, text, strlen(text));
}

/* Room comes in powers of two, and a slot is NULL until some copy of the list takes it. */
void tv_list_add(TvTranslator *t, TvList *list, const void *item)
{
    bool full = (list->count & (list->count - 1)) == 0;
    if (full || list->at[list->count] != NULL) {
        size_t size = sizeof *list->at << g_bit_storage(list->count);
        const void **at = memset(tv_arena_alloc(&t->arena, size), 0, size);
        for (unsigned i = 0; i < list->count; i++)
            at[i] = list->at[i];
        list->at = at;
    }
    list->at[list->count++] = item;
}

TvList tv_list_of(TvTranslator *t, const GPtrArray *items)
{
    TvList list = {0};
    for (unsigned i = 0; i < items->len; i++)
        tv_list_add(t, &list, items->pdata[i]);
    return list;
}

void tv_list_merge(TvTranslator *t, TvList *list, TvList more)
{
    for (unsigned i = 0; i < more.count; i++)
        if (!tv_list_has(*list, more.at[i]))
            tv_list_add(t, list, more.at[i]);
}

bool tv_list_has(TvList list, const void *item)
{
    for (unsigned i = 0; i < list.count; i++)
        if (list.at[i] == item)
            return true;
    return false;
}

bool tv_list_has_text(TvList list, const char *text)
{
    for (unsigned i = 0; i < list.count; i++)
        if (strcmp(list.at[i], text) == 0)
            return true;
    return false;
}

const char *tv_list_join(TvTranslator *t, TvList list)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (unsigned i = 0; i < list.count; i++)
        g_string_append(g_string_append(out, i > 0 ? ", " : ""), list.at[i]);
    return tv_keep(t, out->str, out->len);
}

/* Returns how many pieces the pattern takes, and counts how often each stands after a %. */
static unsigned count_uses(const char *pattern, unsigned uses[MOST_PIECES])
{
    unsigned count = 0;
    bool quoted = false;
    for (const char *at = pattern; *at != '\0'; at++) {
        quoted ^= *at == '\'';
        if (quoted || (*at != '%' && *at != '@'))
            continue;
        count = MAX(count, (unsigned)(at[1] - '0'));
        uses[at[1] - '1'] += *at == '%';
    }
    return count;
}

static void fill(GString *out, const char *pattern, const char *const *pieces)
{
    bool quoted = false;
    for (const char *at = pattern; *at != '\0'; at++) {
        size_t word = 0;
        while (g_ascii_isalnum(at[word]) || at[word] == '$' || at[word] == '_')
            word++;
        quoted ^= *at == '\'';
        if (!quoted && (*at == '%' || *at == '@')) {
            g_string_append(out, pieces[*++at - '1']);
        } else if (!quoted && word > 0 && at[word] == ':') {
            g_string_append_printf(out, "\"%.*s\"", (int)word, at);
            at += word - 1;
        } else {
            g_string_append_c(out, *at == '\'' ? '"' : *at);
        }
    }
}

static bool is_computed(const char *piece)
{
    return *piece == '[' || (*piece == '{' && !g_str_has_prefix(piece, "{\"$number") &&
                             !g_str_has_prefix(piece, "{\"$date\""));
}

const char *tv_mql_of(TvTranslator *t, const char *pattern, const char *const *pieces)
{
    if (tv_stopped(t))
        return "null";
    unsigned uses[MOST_PIECES] = {0};
    unsigned count = count_uses(pattern, uses);
    const char *short_pieces[MOST_PIECES] = {0};
    TvList variables = {0};
    for (unsigned i = 0; i < count; i++) {
        short_pieces[i] = pieces[i];
        if (uses[i] < 2 || !is_computed(pieces[i]))
            continue;
        const char *variable = tv_fresh_variable(t);
        tv_list_add(t, &variables, tv_mql_member(t, variable + 1, pieces[i]));
        short_pieces[i] = tv_mql_path(t, variable);
    }
    g_autoptr(GString) out = g_string_new(NULL);
    fill(out, pattern, short_pieces);
    if (variables.count > 0)
        return tv_mql(t, "{$let: {vars: @1, in: @2}}", tv_mql_object(t, variables), out->str);
    return tv_keep(t, out->str, out->len);
}

const char *tv_mql(TvTranslator *t, const char *pattern, ...)
{
    unsigned uses[MOST_PIECES] = {0};
    const char *pieces[MOST_PIECES] = {0};
    unsigned count = count_uses(pattern, uses);
    va_list arguments;
    va_start(arguments, pattern);
    for (unsigned i = 0; i < count; i++)
        pieces[i] = va_arg(arguments, const char *);
    va_end(arguments);
    return tv_mql_of(t, pattern, pieces);
}

const char *tv_mql_fold(TvTranslator *t, const char *operation, TvList list, const char *otherwise)
{
    if (list.count < 2)
        return list.count == 0 ? otherwise : list.at[0];
    return tv_format(t, "{\"%s\": [%s]}", operation, tv_list_join(t, list));
}

/* $rand keeps the optimizer from running it ahead of its condition. */
const char *tv_mql_trap(TvTranslator *t, const char *reason)
{
    return tv_mql(t, "{$toInt: {$cond: [{$lt: [{$rand: {}}, 2]}, %1, null]}}",
                  tv_mql_text(t, reason));
}

const char *tv_mql_value(TvTranslator *t, const TvValue *value)
{
    g_auto(TvBuffer) out = {0};
    tv_ejson_append_value(&out, value, &(TvBsonStyle){.narrow = true});
    return tv_keep(t, out.data, out.length);
}

const char *tv_mql_string(TvTranslator *t, const char *text)
{
    TvValue value = tv_value_copy(tv_text(text), &t->arena);
    return tv_mql_value(t, &value);
}

static const char *shield(TvTranslator *t, const char *json)
{
    return g_str_has_prefix(json, "\"$") ? tv_mql(t, "{$literal: @1}", json) : json;
}

const char *tv_mql_literal(TvTranslator *t, const TvValue *value)
{
    return shield(t, tv_mql_value(t, value));
}

const char *tv_mql_text(TvTranslator *t, const char *text)
{
    return shield(t, tv_mql_string(t, text));
}

const char *tv_mql_integer(TvTranslator *t, int64_t integer)
{
    TvValue value = tv_integer(integer);
    return tv_mql_value(t, &value);
}

const char *tv_mql_path(TvTranslator *t, const char *path)
{
    return tv_mql_string(t, tv_format(t, "$%s", *path != '\0' ? path : "$ROOT"));
}

const char *tv_mql_member(TvTranslator *t, const char *name, const char *value)
{
    return tv_format(t, "%s: %s", tv_mql_string(t, name), value);
}

const char *tv_mql_object(TvTranslator *t, TvList members)
{
    return tv_format(t, "{%s}", tv_list_join(t, members));
}

const char *tv_path_join(TvTranslator *t, const char *path, const char *name)
{
    return tv_format(t, "%s%s%s", path, *path != '\0' && *name != '\0' ? "." : "", name);
}

/* The pipeline's own fields stand beside those of a collection's documents. */
static bool is_taken(const TvTranslator *t, const char *name)
{
    return g_hash_table_contains(t->names, name) || g_hash_table_contains(t->roots->names, name);
}

const char *tv_fresh_field(TvTranslator *t, const void *owner, const char *wish)
{
    const char *name = g_hash_table_lookup(t->named, owner);
    if (name != NULL)
        return name;
    char *stem =
        (char *)tv_format(t, "%s%.*s", g_ascii_isalpha(*wish) ? "" : "c", MOST_NAME_LENGTH, wish);
    name = g_strcanon(stem, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    if (is_taken(t, name))
        name = tv_format(t, "%s_", stem);
    while (is_taken(t, name))
        name = tv_format(t, "%s_%u", stem, ++t->variables);
    g_hash_table_add(t->names, (char *)name);
    if (owner != NULL)
        g_hash_table_insert(t->named, (void *)owner, (char *)name);
    return name;
}

const char *tv_fresh_variable(TvTranslator *t)
{
    return tv_format(t, "$v%u", ++t->variables);
}

const TvTableFacts *tv_table_facts(TvTranslator *t, const TvTable *table)
{
    static const TvTableFacts none;
    const TvTableFacts *facts = t->failure ? NULL : tv_survey_table(t->survey, table, &t->failure);
    return facts ? facts : &none;
}

const TvColumnFacts *tv_column_facts(TvTranslator *t, const TvTable *table, unsigned column)
{
    static const TvColumnFacts none;
    const TvColumnFacts *facts =
        t->failure ? NULL : tv_survey_column(t->survey, table, column, &t->failure);
    return facts ? facts : &none;
}

const TvValue *tv_ask(TvTranslator *t, const char *sql, unsigned *count)
{
    const GArray *values =
        t->failure ? NULL : tv_survey_ask(t->survey, t->source, sql, &t->failure);
    *count = values ? values->len : 0;
    return values ? (const void *)values->data : NULL;
}

const char *tv_source_literal(TvTranslator *t, const char *text)
{
    g_autoptr(GString) out = g_string_new(NULL);
    TvValue value = tv_text(text);
    tv_sql_append_value(out, t->source->dialect, &value);
    return tv_keep(t, out->str, out->len);
}
