/* How a feed's columns become its star's fields. */
#include "base/hash.h"
#include "warehouse/bind.h"

#include "sql/quote.h"

/* The expressions (TvWord) that give one field. */
static GArray *list_parts(const TvFeed *feed, const TvEtlField *field)
{
    GArray *parts = tv_words_new();
    if (field->role == TV_ROLE_TIME) {
        TvWord time = feed->star->is_fact ? feed->star->spec->as_of : feed->spec->changed_at;
        if (time.text != NULL)
            tv_words_add(parts, time.text, time.at);
        return parts;
    }
    for (unsigned i = 0; i < feed->spec->fields->len; i++) {
        const TvPair *pair = &g_array_index(feed->spec->fields, TvPair, i);
        if (tv_names_alike(pair->name.text, field->name))
            tv_words_add(parts, pair->value.text, pair->value.at);
    }
    if (parts->len == 0 && tv_table_find_column(feed->table, field->name, NULL) >= 0)
        tv_words_add(parts, field->name, feed->spec->at);
    return parts;
}

/* A column's own name needs no quotes, whatever it holds. */
static TvFormula *bind_part(TvWord part, const TvTable *table, GError **error)
{
    int column = tv_table_find_column(table, part.text, NULL);
    g_autofree char *text =
        column < 0 ? g_strdup(part.text)
                   : tv_sql_quote_name(TV_DIALECT_POSTGRESQL, table->columns[column].name);
    return tv_formula_new(text, part.at, table, error);
}

static bool bind_fields(TvFeed *feed, const TvTable *table, GError **error)
{
    for (unsigned i = 0; i < feed->star->field_count; i++) {
        const TvEtlField *field = &feed->star->fields[i];
        g_autoptr(GArray) parts = list_parts(feed, field);
        g_clear_pointer(&feed->fields[i].parts, g_ptr_array_unref);
        feed->fields[i].parts = g_ptr_array_new_with_free_func((GDestroyNotify)tv_formula_free);
        if (parts->len > 1 && field->dimension == NULL)
            return tv_fail_at(error, g_array_index(parts, TvWord, 1).at,
                              "only a reference to a dimension may be a list, and not \"%s\"",
                              field->name);
        for (unsigned j = 0; j < parts->len; j++) {
            TvFormula *formula = bind_part(g_array_index(parts, TvWord, j), table, error);
            if (formula == NULL)
                return tv_error_prefix(error, "in field \"%s\"", field->name);
            g_ptr_array_add(feed->fields[i].parts, formula);
        }
    }
    return true;
}

static bool find_key(const TvFeed *feed, TvColumns *key, GError **error)
{
    for (unsigned i = 0; i < feed->spec->key->len; i++) {
        TvWord name = g_array_index(feed->spec->key, TvWord, i);
        int column = tv_table_find_column(feed->table, name.text, error);
        if (column < 0)
            return tv_error_locate(error, name.at);
        tv_columns_add(key, (unsigned)column);
    }
    if (key->count == 0)
        *key = tv_columns_copy(feed->table->key.at, feed->table->key.count);
    if (key->count > 0)
        return true;
    tv_fail_at(error, feed->spec->at, "feed \"%s\" has no primary key", feed->name);
    return tv_error_hint(error, "name the columns that tell its rows apart with \"key\"");
}

static void add_reads(TvFeed *feed, TvColumns columns)
{
    for (unsigned i = 0; i < columns.count; i++)
        if (!tv_columns_contain(feed->reads, columns.at[i]))
            tv_columns_add(&feed->reads, columns.at[i]);
}

static int compare_names(const void *left, const void *right, void *table)
{
    const TvColumn *columns = ((const TvTable *)table)->columns;
    return g_ascii_strcasecmp(columns[*(const unsigned *)left].name,
                              columns[*(const unsigned *)right].name);
}

/* Sorted, so that moving a column or a field leaves every digest as it was. */
static void choose_reads(TvFeed *feed, TvColumns key)
{
    add_reads(feed, key);
    for (unsigned i = 0; i < feed->star->field_count; i++)
        for (unsigned j = 0; j < feed->fields[i].parts->len; j++)
            add_reads(feed, tv_formula_slots(feed->fields[i].parts->pdata[j]));
    g_qsort_with_data(feed->reads.at, (int)feed->reads.count, sizeof(unsigned), compare_names,
                      (void *)feed->table);
    feed->row = tv_table_new(feed->table->name);
    for (unsigned i = 0; i < feed->reads.count; i++) {
        const TvColumn *column = &feed->table->columns[feed->reads.at[i]];
        tv_table_add_column(feed->row, column->name, column->type)->not_null = column->not_null;
    }
    for (unsigned i = 0; i < key.count; i++)
        for (unsigned j = 0; j < feed->reads.count; j++)
            if (feed->reads.at[j] == key.at[i])
                tv_columns_add(&feed->row->key, j);
}

static bool bind_cleaning(TvFeed *feed, GError **error)
{
    const TvStar *star = feed->star;
    feed->mapped = tv_table_new(star->name);
    for (unsigned i = 0; i < star->field_count; i++) {
        const GPtrArray *parts = feed->fields[i].parts;
        tv_table_add_column(feed->mapped, star->fields[i].name,
                            parts->len == 1 ? tv_formula_type(parts->pdata[0]) : (TvType){TV_NULL});
    }
    for (unsigned i = 0; i < star->spec->clean->len; i++) {
        const TvPair *pair = &g_array_index(star->spec->clean, TvPair, i);
        int field = tv_star_find_field(star, pair->name, error);
        if (field < 0)
            return false;
        TvFormula **clean = &feed->fields[field].clean;
        g_clear_pointer(clean, tv_formula_free);
        *clean = tv_formula_new(pair->value.text, pair->value.at, feed->mapped, error);
        if (*clean == NULL)
            return tv_error_prefix(error, "in \"clean\"");
    }
    return true;
}

static const TvFeed *find_resolver(const TvFeed *feed, const TvStar *dimension,
                                   const TvReferenceSpec *reference, GError **error)
{
    if (reference->keys_of.text != NULL) {
        int position = tv_star_find_feed(dimension, reference->keys_of, error);
        return position < 0 ? NULL : dimension->feeds->pdata[position];
    }
    const TvFeed *found = NULL;
    unsigned count = 0;
    for (unsigned i = 0; i < dimension->feeds->len; i++) {
        const TvFeed *other = dimension->feeds->pdata[i];
        if (!tv_names_alike(other->source ? other->source : "", feed->source ? feed->source : ""))
            continue;
        found = other;
        count++;
    }
    if (count == 1)
        return found;
    tv_fail_at(error, reference->name.at,
               "reference \"%s\" cannot be resolved: %s of \"%s\" from the same source",
               reference->name.text, count == 0 ? "there is no feed" : "there are several feeds",
               dimension->name);
    tv_error_hint(error, "write {dimension: %s, keys_of: %s} or {dimension: %s, by: identity}",
                  dimension->name, ((TvFeed *)dimension->feeds->pdata[0])->name, dimension->name);
    return NULL;
}

static bool bind_reference(TvFeed *feed, unsigned position, GError **error)
{
    const TvStar *dimension = feed->star->fields[position].dimension;
    const TvReferenceSpec *reference = feed->star->spec->references->pdata[position];
    TvFeedField *field = &feed->fields[position];
    if (!reference->by_identity) {
        field->keys_of = find_resolver(feed, dimension, reference, error);
        if (field->keys_of == NULL)
            return false;
    }
    unsigned wanted = field->keys_of ? field->keys_of->row->key.count : dimension->lead_count;
    if (field->parts->len == wanted)
        return true;
    tv_fail_at(error, feed->spec->at,
               "reference \"%s\" has %u column(s), but the %s of \"%s\" has %u",
               reference->name.text, field->parts->len, field->keys_of ? "key" : "identity",
               field->keys_of ? field->keys_of->name : dimension->name, wanted);
    return tv_error_hint(error, "list them in order: fields: {%s: [a, b]}", reference->name.text);
}

static bool is_constant_null(const GPtrArray *parts)
{
    const TvExpr *expr = parts->len == 1 ? tv_formula_expr(parts->pdata[0]) : NULL;
    return expr != NULL && expr->kind == TV_EXPR_LITERAL && expr->value.kind == TV_NULL;
}

/* Only an attribute may be left to the other feeds in silence. */
static bool check_field(TvFeed *feed, unsigned position, GError **error)
{
    const TvEtlField *field = &feed->star->fields[position];
    const TvFeedField *given = &feed->fields[position];
    bool is_optional = field->role == TV_ROLE_TIME ||
                       (field->role == TV_ROLE_ATTRIBUTE && !field->required) ||
                       field->role == TV_ROLE_KEPT;
    if (given->parts->len == 0 && given->clean == NULL && !is_optional) {
        tv_fail_at(error, feed->spec->at, "there is no column \"%s\"", field->name);
        return tv_error_hint(error, "say where it comes from: fields: {%s: COLUMN}", field->name);
    }
    return field->dimension == NULL || is_constant_null(given->parts) ||
           bind_reference(feed, position, error);
}

static uint64_t hash_links(const TvFeed *feed)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < feed->star->lead_count; i++) {
        const TvFeed *keys_of = feed->fields[i].keys_of;
        g_string_append_printf(text, "%s\t%s\t", feed->star->fields[i].name,
                               keys_of != NULL ? keys_of->name : "");
    }
    return tv_hash_bytes(text->str, text->len, 0);
}

static bool bind(TvFeed *feed, GError **error)
{
    g_auto(TvColumns) key = {0};
    feed->fields = g_new0(TvFeedField, feed->star->field_count);
    for (unsigned i = 0; i < feed->spec->fields->len; i++)
        if (tv_star_find_field(feed->star, g_array_index(feed->spec->fields, TvPair, i).name,
                               error) < 0)
            return false;
    /* The first binding, over every column, shows which are needed. */
    if (!find_key(feed, &key, error) || !bind_fields(feed, feed->table, error))
        return false;
    choose_reads(feed, key);
    if (!bind_fields(feed, feed->row, error) || !bind_cleaning(feed, error))
        return false;
    for (unsigned i = 0; i < feed->star->field_count; i++)
        if (!check_field(feed, i, error))
            return false;
    feed->links = feed->star->is_fact ? hash_links(feed) : 0;
    return true;
}

bool tv_feed_bind(TvFeed *feed, GError **error)
{
    return bind(feed, error) || tv_error_prefix(error, "in feed \"%s\"", feed->name);
}
