#include "connect/files/schema.h"

#include "connect/files/data_file.h"
#include "connect/files/ddl.h"

typedef struct {
    TvSource *source;
    const char *path;
    bool by_position;
    GHashTable *tables;   /* by name, and by name in lower case */
    GHashTable *declared; /* TvTable * to how many columns have been declared for it */
    GHashTable *empty;    /* TvTable * whose file has not even a header */
} Schema;

static void index_tables(Schema *schema)
{
    GPtrArray *tables = schema->source->tables;
    for (unsigned i = 0; i < tables->len; i++) {
        TvTable *table = tables->pdata[i];
        const char *dot = strrchr(table->name, '.');
        g_hash_table_insert(schema->tables, g_utf8_casefold(dot ? dot + 1 : table->name, -1),
                            table);
        if (table->column_count == 0)
            g_hash_table_add(schema->empty, table);
    }
    for (unsigned i = 0; i < tables->len; i++)
        g_hash_table_insert(schema->tables, g_strdup(((TvTable *)tables->pdata[i])->name),
                            tables->pdata[i]);
}

static TvTable *find_table(const Schema *schema, const char *name)
{
    g_autofree char *folded = g_utf8_casefold(name, -1);
    TvTable *table = g_hash_table_lookup(schema->tables, name);
    table = table ? table : g_hash_table_lookup(schema->tables, folded);
    if (table == NULL)
        tv_context_note(schema->source->context, "%s names the table \"%s\", which has no file",
                        schema->path, name);
    return table;
}

static TvColumn *place_column(Schema *schema, TvTable *table, const char *name)
{
    unsigned position = GPOINTER_TO_UINT(g_hash_table_lookup(schema->declared, table));
    g_hash_table_insert(schema->declared, table, GUINT_TO_POINTER(position + 1));
    if (schema->by_position && position < table->column_count &&
        g_str_has_prefix(table->columns[position].name, "column")) {
        g_free(table->columns[position].name);
        table->columns[position].name = g_strdup(name);
    }
    int column = tv_table_find_column(table, name, NULL);
    if (column >= 0)
        return &table->columns[column];
    if (g_hash_table_contains(schema->empty, table))
        return tv_table_add_column(table, name, (TvType){TV_NULL});
    tv_context_note(schema->source->context,
                    "%s declares the column \"%s\" of \"%s\", which its file does not have",
                    schema->path, name, table->name);
    return NULL;
}

static void declare_column(Schema *schema, TvTable *table, const TvDdlFact *fact)
{
    TvColumn *column = place_column(schema, table, fact->columns->pdata[0]);
    if (column == NULL)
        return;
    column->not_null = fact->not_null;
    g_free(column->declared_type);
    column->declared_type = *fact->type ? g_strdup(fact->type) : NULL;
    /* Enumerations, domains and arrays keep their text; with no type at all, it is guessed. */
    if (*fact->type != '\0' && !tv_type_parse(fact->type, &column->type))
        column->type = (TvType){TV_TEXT};
}

static bool find_columns(const TvTable *table, const GPtrArray *names, TvColumns *columns,
                         GError **error)
{
    for (unsigned i = 0; i < names->len; i++) {
        int column = tv_table_find_column(table, names->pdata[i], error);
        if (column < 0)
            return false;
        tv_columns_add(columns, (unsigned)column);
    }
    return true;
}

static bool declare_key(TvTable *table, const TvDdlFact *fact, GError **error)
{
    g_auto(TvColumns) columns = {0};
    bool primary = fact->kind == TV_DDL_PRIMARY_KEY;
    if (!find_columns(table, fact->columns, &columns, primary ? error : NULL))
        return !primary;
    TvColumns key = tv_columns_copy(columns.at, columns.count);
    if (!primary) {
        g_array_append_val(table->unique_keys, key);
        return true;
    }
    tv_columns_clear(&table->key);
    table->key = key;
    for (unsigned i = 0; i < key.count; i++)
        table->columns[key.at[i]].not_null = true;
    return true;
}

static bool declare_link(const Schema *schema, TvTable *table, const TvDdlFact *fact,
                         GError **error)
{
    TvTable *target = find_table(schema, fact->target);
    g_auto(TvColumns) columns = {0};
    g_auto(TvColumns) named = {0};
    if (target == NULL)
        return true;
    if (!find_columns(table, fact->columns, &columns, error) ||
        !find_columns(target, fact->target_columns, &named, error))
        return false;
    TvColumns target_columns = named.count > 0 ? named : target->key;
    if (target_columns.count != columns.count)
        return tv_fail(error, TV_ERROR_INPUT,
                       "a link from \"%s\" has %u column(s), but its key in \"%s\" has %u",
                       table->name, columns.count, target->name, target_columns.count);
    tv_table_add_link(table, columns, target, target_columns)->declared_by_source = true;
    return true;
}

static bool apply_fact(Schema *schema, const TvDdlFact *fact, GError **error)
{
    TvTable *table = find_table(schema, fact->table);
    if (table == NULL)
        return true;
    if (fact->kind == TV_DDL_COLUMN) {
        declare_column(schema, table, fact);
        return true;
    }
    return (fact->kind == TV_DDL_LINK ? declare_link(schema, table, fact, error)
                                      : declare_key(table, fact, error)) ||
           tv_error_locate(error, (TvPosition){schema->path, fact->line});
}

static GPtrArray *read_facts(const char *path, GError **error)
{
    g_auto(TvDataFile) file = {0};
    g_auto(TvBuffer) text = {0};
    if (!tv_data_file_open(&file, path, NULL, error) ||
        !tv_data_file_read(&file, 0, file.size, &text, error))
        return NULL;
    /* Comments and data may be in any encoding. */
    g_autofree char *valid = g_utf8_make_valid(text.data, (gssize)text.length);
    return tv_ddl_read(valid, file.path, error);
}

bool tv_schema_file_apply(const char *path, TvSource *source, bool by_position, GError **error)
{
    g_autoptr(GPtrArray) facts = read_facts(path, error);
    if (facts == NULL)
        return false;
    g_autoptr(GHashTable) tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) declared = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) empty = g_hash_table_new(NULL, NULL);
    Schema schema = {source, g_intern_string(path), by_position, tables, declared, empty};
    index_tables(&schema);
    if (facts->len == 0)
        tv_context_note(source->context, "%s declares no table", path);
    /* Columns, then keys, then links: each may name what is declared after it. */
    for (TvDdlKind kind = TV_DDL_COLUMN; kind <= TV_DDL_LINK; kind++)
        for (unsigned i = 0; i < facts->len; i++) {
            const TvDdlFact *fact = facts->pdata[i];
            if (fact->kind == kind && !apply_fact(&schema, fact, error))
                return false;
        }
    return true;
}
