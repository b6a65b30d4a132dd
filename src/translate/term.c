#include "translate/term.h"

#include "sql/decimal.h"
#include "sql/interval.h"
#include "sql/lexer.h"

enum { MOST_ARGUMENTS = 9 };

TvTerm tv_term_null(void)
{
    return tv_term_new(TV_FORM_NULL, "null", true);
}

TvTerm tv_term_new(TvForm form, const char *mql, bool nullable)
{
    return (TvTerm){
        .mql = mql, .form = form, .nullable = nullable, .scale = form == TV_FORM_INTEGER ? 0 : -1};
}

TvTerm tv_term_refuse(TvTranslator *t, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    tv_refuse(t, "%s", reason);
    return tv_term_null();
}

static TvForm form_of(TvKind kind)
{
    static const TvForm forms[] = {
        [TV_BOOLEAN] = TV_FORM_BOOLEAN,    [TV_INTEGER] = TV_FORM_INTEGER,
        [TV_DATE] = TV_FORM_DATE,          [TV_TIMESTAMP] = TV_FORM_MOMENT,
        [TV_TIMESTAMPTZ] = TV_FORM_MOMENT, [TV_FLOAT] = TV_FORM_REAL,
        [TV_DECIMAL] = TV_FORM_DECIMAL,    [TV_TEXT] = TV_FORM_TEXT,
        [TV_TIME] = TV_FORM_TEXT,          [TV_INTERVAL] = TV_FORM_OPAQUE,
        [TV_JSON] = TV_FORM_OPAQUE,        [TV_BINARY] = TV_FORM_BYTES,
        [TV_UUID] = TV_FORM_BYTES,
    };
    return forms[kind];
}

static const char *add_letters(TvTranslator *t, const char *letters, const char *text)
{
    if (text == NULL || letters == text)
        return letters;
    g_autoptr(GString) all = g_string_new(letters);
    for (const char *at = text; *at != '\0'; at = g_utf8_next_char(at))
        if ((uint8_t)*at >= 0x80 && g_utf8_strchr(all->str, -1, g_utf8_get_char(at)) == NULL)
            g_string_append_unichar(all, g_utf8_get_char(at));
    return all->len > 0 ? tv_keep(t, all->str, all->len) : NULL;
}

TvTerm tv_term_constant(TvTranslator *t, TvValue value)
{
    if (value.kind == TV_NULL)
        return tv_term_null();
    value = tv_value_copy(value, &t->arena);
    TvTerm term = tv_term_new(form_of(value.kind), tv_mql_literal(t, &value), false);
    term.constant = tv_keep(t, &value, sizeof value);
    term.zoned = value.kind == TV_TIMESTAMPTZ;
    term.wide = value.kind == TV_INTEGER && value.integer != (int32_t)value.integer;
    TvInterval span = {0};
    if (value.kind == TV_DECIMAL) {
        term.scale = (int)tv_decimal_scale(value);
        if (*term.mql == '"')
            return tv_term_refuse(t, "a number of over 34 digits does not fit a Decimal128");
    } else if (value.kind == TV_TEXT) {
        term.letters = add_letters(t, NULL, value.bytes);
        if (strlen(value.bytes) < value.length)
            return tv_term_refuse(t, "text with a zero byte cannot be translated");
    } else if (term.form == TV_FORM_MOMENT && value.integer % 1000 != 0) {
        term.form = TV_FORM_MICROS;
        term.mql = tv_mql_integer(t, value.integer);
    } else if (value.kind == TV_INTERVAL && tv_interval_read(value.bytes, value.length, &span) &&
               span.months == 0) {
        term.form = TV_FORM_SPAN;
        term.mql = tv_mql_integer(t, span.days * TV_MICROS_A_DAY + span.micros);
    } else if (term.form == TV_FORM_OPAQUE) {
        term.obstacle = "an interval with months can only be added to a moment";
    }
    return term;
}

TvTerm tv_term_as(TvTerm term, const char *mql)
{
    term.mql = mql;
    term.places_lost |= term.unrounded != NULL;
    term.path = term.unrounded = term.stored = term.suffix = NULL;
    term.constant = NULL;
    term.node = NULL;
    return term;
}

TvTerm tv_term_at(TvTranslator *t, TvTerm term, const char *path)
{
    term = tv_term_as(term, tv_mql_path(t, path));
    term.path = path;
    return term;
}

const TvTerm *tv_term_keep(TvTranslator *t, TvTerm term)
{
    return tv_keep(t, &term, sizeof term);
}

const char *tv_term_present(TvTranslator *t, TvTerm term)
{
    return term.missing ? tv_mql(t, "{$ifNull: [%1, null]}", term.mql) : term.mql;
}

const char *tv_term_text(TvTranslator *t, TvTerm term)
{
    bool is_text = term.constant != NULL && term.constant->kind == TV_TEXT;
    return is_text ? tv_keep(t, term.constant->bytes, term.constant->length) : NULL;
}

bool tv_term_integer(TvTerm term, int64_t *integer)
{
    if (term.constant == NULL || term.constant->kind != TV_INTEGER)
        return false;
    *integer = term.constant->integer;
    return true;
}

void tv_term_widen(TvTranslator *t, TvTerm *term, TvTerm other)
{
    term->nullable |= other.nullable;
    term->inexact |= other.inexact;
    term->representative |= other.representative;
    term->places_stored |= other.places_stored;
    term->zoned |= other.zoned;
    term->bytewise |= other.bytewise && term->form == TV_FORM_TEXT;
    term->wide |= other.wide && other.form == TV_FORM_INTEGER;
    term->letters = term->letters ? add_letters(t, term->letters, other.letters) : other.letters;
    if (term->collation == NULL && !t->sqlite && g_strcmp0(other.collation, "bpchar") != 0)
        term->collation = other.collation;
}

TvTerm tv_apply(TvTranslator *t, TvForm form, const char *pattern, const TvTerm *args, size_t count)
{
    const char *pieces[MOST_ARGUMENTS] = {0};
    TvTerm result = tv_term_new(form, NULL, false);
    for (size_t i = 0; i < count; i++) {
        if (args[i].form == TV_FORM_NULL)
            return tv_term_null();
        pieces[i] = args[i].mql;
        tv_term_widen(t, &result, args[i]);
        result.missing |= args[i].missing && strstr(pattern, "$cond") != NULL;
    }
    result.mql = tv_mql_of(t, pattern, pieces);
    result.inexact &= form != TV_FORM_INTEGER;
    result.wide &= form == TV_FORM_INTEGER;
    result.collation = form == TV_FORM_TEXT && !t->postgres ? result.collation : NULL;
    return result;
}

/* The optimizer computes constants even in a branch that is not taken, and a $lookup's variables
 * are constants to it. So the function is never shown a null, unless straight from a field. */
TvTerm tv_apply_guarded(TvTranslator *t, TvForm form, const char *pattern, const TvTerm *args,
                        size_t count)
{
    TvTerm safe[MOST_ARGUMENTS];
    TvList variables = {0};
    TvList nulls = {0};
    for (size_t i = 0; i < count; i++) {
        safe[i] = args[i];
        if (!args[i].nullable)
            continue;
        const char *value = args[i].mql;
        if (args[i].path == NULL || *args[i].path == '$') {
            const char *variable = tv_fresh_variable(t);
            tv_list_add(t, &variables, tv_mql_member(t, variable + 1, value));
            value = tv_mql_path(t, variable);
            safe[i].mql =
                tv_mql(t, "{$ifNull: [%1, %2]}", value,
                       args[i].form == TV_FORM_TEXT                                     ? "\" \""
                       : args[i].form == TV_FORM_DATE || args[i].form == TV_FORM_MOMENT ? "null"
                                                                                        : "1");
        }
        tv_list_add(t, &nulls, tv_mql(t, "{$lte: [%1, null]}", value));
    }
    TvTerm result = tv_apply(t, form, pattern, safe, count);
    if (result.form == TV_FORM_NULL || nulls.count == 0)
        return result;
    result.mql = tv_mql(t, "{$cond: [%1, null, %2]}", tv_mql_fold(t, "$or", nulls, ""), result.mql);
    if (variables.count > 0)
        result.mql =
            tv_mql(t, "{$let: {vars: @1, in: @2}}", tv_mql_object(t, variables), result.mql);
    return result;
}

static bool is_declared(const TvColumn *column, const char *types)
{
    const char *type = column->declared_type;
    return type != NULL && tv_word_is(type, strcspn(type, "( "), types);
}

static const char *mysql_labels(TvTranslator *t, const char *type)
{
    TvList labels = {0};
    for (const char *at = strchr(type, '\''); at != NULL; at = strchr(at + 1, '\'')) {
        g_autoptr(GString) label = g_string_new(NULL);
        for (at++; *at != '\0' && (*at != '\'' || at[1] == '\''); at++) {
            at += (*at == '\'' || *at == '\\') && at[1] != '\0';
            g_string_append_c(label, *at);
        }
        tv_list_add(t, &labels, tv_mql_text(t, label->str));
        if (*at == '\0')
            break;
    }
    return tv_mql(t, "[@1]", tv_list_join(t, labels));
}

static const char *postgres_labels(TvTranslator *t, const char *type)
{
    unsigned count = 0;
    const TvValue *found = tv_ask(t,
                                  tv_format(t,
                                            "SELECT enumlabel::text FROM pg_enum WHERE enumtypid ="
                                            " to_regtype(%s) ORDER BY enumsortorder",
                                            tv_source_literal(t, type)),
                                  &count);
    TvList labels = {0};
    for (unsigned i = 0; i < count; i++)
        tv_list_add(t, &labels, tv_mql_literal(t, &found[i]));
    return count > 0 ? tv_mql(t, "[@1]", tv_list_join(t, labels)) : NULL;
}

/* What a server's own type adds to the kind that it is read as. */
static void describe_server_type(TvTranslator *t, TvTerm *term, const TvColumn *column)
{
    bool mysql = t->source->dialect == TV_DIALECT_MYSQL;
    term->single = term->form == TV_FORM_REAL && is_declared(column, mysql ? "float" : "real");
    if (column->type.kind != TV_TEXT || column->declared_type == NULL)
        return;
    if (mysql && term->collation == NULL)
        term->collation = "binary";
    if (mysql ? !is_declared(column, "enum set")
              : is_declared(column, "text character citext name"))
        return;
    if (!is_declared(column, "set"))
        term->labels = (mysql ? mysql_labels : postgres_labels)(t, column->declared_type);
    if (term->labels == NULL)
        term->obstacle = tv_format(t, "MongoDB cannot order column \"%s\" as its type %s does",
                                   column->name, column->declared_type);
}

static TvLean affinity_of(const TvColumn *column)
{
    if (column->type.kind == TV_TEXT)
        return TV_LEANS_TO_TEXT;
    bool untyped = column->declared_type == NULL || *column->declared_type == '\0' ||
                   is_declared(column, "any");
    return column->type.kind == TV_BINARY || (column->type.kind == TV_NULL && untyped)
               ? TV_LEANS_AS_STORED
               : TV_LEANS_TO_NUMBER;
}

/* SQLite computes with a misfit as it is, so the values that fit go back to what it holds. */
static TvTerm mix_in_misfits(TvTranslator *t, TvTerm fitting, const char *stored)
{
    TvTerm term = fitting;
    if (fitting.form == TV_FORM_BOOLEAN || fitting.form == TV_FORM_DECIMAL ||
        tv_form_is_moment(fitting.form)) {
        const char *fits = tv_mql(t, "{$in: [{$type: %1}, ['bool', 'decimal', 'date']]}", stored);
        fitting = tv_term_as(fitting, tv_mql(t, "{$cond: [%1, %2, null]}", fits, fitting.mql));
        fitting.nullable = true;
        term = tv_term_as(term,
                          tv_mql(t, "{$ifNull: [%1, %2]}", tv_to_stored(t, fitting).mql, stored));
    }
    term.form = TV_FORM_ANY;
    term.spelling = NULL;
    return term;
}

static TvTerm settle_kinds(TvTranslator *t, TvTerm term, const TvColumn *column,
                           const TvColumnFacts *facts, const char *path)
{
    const unsigned plain = 1U << TV_INTEGER | 1U << TV_FLOAT | 1U << TV_TEXT;
    TvKind kind = column->type.kind;
    unsigned odd = facts->kinds & ~(1U << TV_NULL | 1U << kind);
    if (odd != 0 && kind != TV_NULL && t->layout->misfits == TV_MISFITS_NULL)
        return tv_term_refuse(t, "\"misfits: null\" leaves out values of column \"%s\"",
                              column->name);
    if (odd == 0 && kind != TV_NULL && term.form != TV_FORM_OPAQUE && !facts->has_unfit)
        return term;
    bool mixes = t->sqlite && (odd & ~plain) == 0 && !facts->has_unfit &&
                 (term.form < TV_FORM_BYTES || !(facts->kinds & 1U << kind)) &&
                 (term.spelling == NULL || term.spelling->lengths[0] > 0);
    if (mixes)
        return mix_in_misfits(t, term, tv_mql_path(t, path));
    term = tv_term_at(t, term, path);
    term.form = TV_FORM_OPAQUE;
    term.obstacle =
        odd != 0 || facts->has_unfit
            ? tv_format(t, "column \"%s\" holds values that do not fit its type", column->name)
            : tv_format(t, "column \"%s\" is of type %s, which can only be returned", column->name,
                        tv_kind_name(kind));
    return term;
}

static double count_distinct(TvTranslator *t, const TvTable *table, unsigned column)
{
    double rows = (double)tv_table_facts(t, table)->rows;
    if (tv_table_is_unique(table, (TvColumns){&column, 1}))
        return rows;
    for (unsigned i = 0; i < table->links->len; i++) {
        const TvLink *link = table->links->pdata[i];
        if (link->columns.count == 1 && link->columns.at[0] == column)
            return MIN(rows, (double)tv_table_facts(t, link->target)->rows);
    }
    return 0;
}

TvTerm tv_term_column(TvTranslator *t, const TvTable *table, unsigned column, const char *path,
                      const char *micros_path)
{
    const TvColumn *declared = &table->columns[column];
    const TvColumnFacts *facts = tv_column_facts(t, table, column);
    if (t->failure != NULL)
        return tv_term_null();
    bool promised = declared->not_null || tv_columns_contain(table->key, column);
    TvTerm term =
        tv_term_new(form_of(declared->type.kind), NULL, !promised || facts->kinds & 1U << TV_NULL);
    term = tv_term_at(t, term, path);
    term.table = table;
    term.column = column;
    term.distinct = count_distinct(t, table, column);
    term.affinity = affinity_of(declared);
    term.collation = declared->collation;
    term.folded = !facts->has_unfolded;
    term.letters = facts->letters;
    term.zoned = declared->type.kind == TV_TIMESTAMPTZ;
    term.wide = !declared->type.narrow;
    term.whole_seconds = !facts->has_millis;
    term.spelling = t->sqlite && tv_form_is_moment(term.form) ? &facts->spelling : NULL;
    term.computes_as = facts->has_whole ? TV_FORM_NUMBER : TV_FORM_REAL;
    if (term.form == TV_FORM_DECIMAL && declared->type.precision > 0)
        term.scale = declared->type.scale;
    if (t->source != NULL && t->source->dialect != TV_DIALECT_SQLITE)
        describe_server_type(t, &term, declared);
    if (facts->has_micros && micros_path == NULL)
        return tv_term_refuse(t, "the schema keeps some moments of column \"%s\" as text",
                              declared->name);
    if (facts->has_micros) {
        term = tv_term_as(term, tv_mql(t, "{$add: [%1, {$ifNull: [%2, 0]}]}",
                                       tv_to_micros(t, term).mql, tv_mql_path(t, micros_path)));
        term.form = TV_FORM_MICROS;
    }
    return settle_kinds(t, term, declared, facts, path);
}
