#include "cluster/node_columns.h"

#include "sql/quote.h"
#include "sql/walk.h"

bool tv_nodes_keep_collations(TvDialect nodes, TvDialect source)
{
    return nodes == source && nodes != TV_DIALECT_POSTGRESQL;
}

static void declare_sqlite_type(GString *out, const TvColumn *column, TvDialect source)
{
    static const char
        *const names[TV_UUID + 1] =
            {
                [TV_NULL] = "",     [TV_INTEGER] = "INTEGER", [TV_FLOAT] = "REAL",
                [TV_TEXT] = "TEXT", [TV_JSON] = "TEXT",       [TV_BINARY] = "BLOB",
                [TV_DECIMAL] = "" /* a long one is text, which an affinity would round */};
    TvKind kind = column->type.kind;
    const char *name = source == TV_DIALECT_SQLITE ? column->declared_type
                       : names[kind] != NULL       ? names[kind]
                                                   : tv_kind_name(kind);
    if (name != NULL && *name != '\0' && g_ascii_strcasecmp(name, "any") != 0)
        tv_sql_append_name(g_string_append_c(out, ' '), TV_DIALECT_SQLITE, name);
}

static void declare_collation(GString *out, const char *collation, TvDialect nodes)
{
    if (collation != NULL)
        tv_sql_append_name(g_string_append(out, " COLLATE "), nodes, collation);
}

/* What a derived table's column is in the first select that gives it; NULL in VALUES. */
static const TvExpr *first_origin(const TvExpr *column)
{
    const TvSelect *select = column->relation->select;
    while (select->left != NULL)
        select = select->left;
    return ((const TvOutput *)select->outputs->pdata[column->column])->expr;
}

static bool find_collate(const TvExpr *expr, void *data)
{
    const char **name = data;
    if (*name == NULL && tv_expr_is_call(expr, TV_FN_COLLATE))
        *name = expr->name;
    return true;
}

static const char *sqlite_collation(const TvExpr *expr)
{
    const char *name = NULL;
    tv_expr_walk(expr, find_collate, (void *)&name);
    if (name != NULL || expr == NULL)
        return name;
    if (expr->kind == TV_EXPR_COLUMN)
        return expr->relation->table ? tv_expr_column(expr)->collation
                                     : sqlite_collation(first_origin(expr));
    /* The least of several partial minimums is found by the same rule. */
    bool passes_on = tv_expr_is_call(expr, TV_FN_CAST) ||
                     (expr->kind == TV_EXPR_AGGREGATE && expr->name == NULL &&
                      (expr->function == TV_FN_MIN || expr->function == TV_FN_MAX));
    return passes_on ? sqlite_collation(expr->args[0]) : NULL;
}

static void declare_affinity(GString *out, const TvExpr *expr, TvDialect source)
{
    if (expr == NULL)
        return;
    if (expr->kind == TV_EXPR_COLUMN && expr->relation->table != NULL)
        declare_sqlite_type(out, tv_expr_column(expr), source);
    else if (expr->kind == TV_EXPR_COLUMN && first_origin(expr) != NULL &&
             first_origin(expr)->type.kind == expr->type.kind)
        declare_affinity(out, first_origin(expr), source);
    else if (tv_expr_is_call(expr, TV_FN_COLLATE))
        declare_affinity(out, expr->args[0], source);
    else if (tv_expr_is_call(expr, TV_FN_CAST) && expr->type.kind != TV_DECIMAL)
        declare_sqlite_type(out, &(TvColumn){.type = expr->type}, TV_DIALECT_POSTGRESQL);
}

void tv_sqlite_declare_expr(GString *out, const TvExpr *expr, TvDialect dialect)
{
    declare_affinity(out, expr, dialect);
    if (dialect == TV_DIALECT_SQLITE)
        declare_collation(out, sqlite_collation(expr), TV_DIALECT_SQLITE);
}

/* SQLite stores such a table in the order of its key, and needs no index. */
static bool is_keyed_by_rowid(const TvDatabase *database, const TvTable *table)
{
    if (database->dialect != TV_DIALECT_SQLITE || !table->key_enforced || table->key.count != 1)
        return false;
    const TvColumn *key = &table->columns[table->key.at[0]];
    if (table->source->dialect != TV_DIALECT_SQLITE)
        return key->type.kind == TV_INTEGER;
    return key->declared_type != NULL && g_ascii_strcasecmp(key->declared_type, "integer") == 0;
}

/* `has_locale`: the node is PostgreSQL, and does not order text by its bytes unless told to. */
static const char *collation_of(const TvDatabase *database, const TvTableFacts *facts,
                                unsigned position, bool has_locale)
{
    const TvColumn *column = &facts->table->columns[position];
    const char *locale = facts->columns[position].locale;
    if (tv_nodes_keep_collations(database->dialect, facts->table->source->dialect))
        return column->collation;
    if (database->dialect != TV_DIALECT_POSTGRESQL || column->type.kind != TV_TEXT ||
        (column->collation != NULL && facts->columns[position].node_type == NULL))
        return NULL;
    return locale != NULL ? locale : has_locale ? "C" : NULL;
}

static void declare_column(GString *out, TvDatabase *database, const TvTableFacts *facts,
                           unsigned position, bool has_locale)
{
    const TvTable *table = facts->table;
    const TvColumn *column = &table->columns[position];
    TvDialect source = table->source->dialect;
    const char *collation = collation_of(database, facts, position, has_locale);
    const char *own = database->dialect == source ? facts->columns[position].node_type : NULL;
    bool in_key = tv_columns_contain(table->key, position);
    g_string_append(out, tv_database_quote(database, column->name));
    if (database->dialect == TV_DIALECT_SQLITE) {
        declare_sqlite_type(out, column, source);
    } else {
        const char *type =
            own ? own
                : tv_database_column_type(database, column->type, in_key ? table->key.count : 0);
        g_string_append_printf(out, " %.*s",
                               (int)(collation && !own ? strcspn(type, " ") : strlen(type)), type);
        /* An enum that compares bytes gets the clause that our text types end with. */
        if (own != NULL && collation == NULL && column->type.kind == TV_TEXT &&
            source == TV_DIALECT_MYSQL)
            g_string_append(out, strstr(tv_database_column_type(database, column->type, 0), " "));
    }
    declare_collation(out, collation, database->dialect);
    if (in_key && is_keyed_by_rowid(database, table))
        g_string_append(out, " PRIMARY KEY");
}

bool tv_node_create_table(TvDatabase *database, const char *name, const TvTableFacts *facts,
                          GError **error)
{
    const TvTable *table = facts->table;
    g_autofree char *sql = g_strdup_printf("SELECT count(*) FROM (%s) l", tv_database_locale_sql);
    int64_t locales = 0;
    if (database->dialect == TV_DIALECT_POSTGRESQL &&
        !tv_database_query_integer(database, sql, NULL, 0, &locales, error))
        return false;
    g_autoptr(GString) columns = g_string_new(NULL);
    for (unsigned i = 0; i < table->column_count; i++) {
        if (!tv_database_check_name(database, table->columns[i].name, error))
            return false;
        declare_column(g_string_append(columns, i > 0 ? ", " : ""), database, facts, i,
                       locales > 0);
    }
    return tv_database_check_name(database, table->name, error) &&
           tv_database_run(database, error, "CREATE TABLE %s (%s)",
                           tv_database_quote(database, name), columns->str);
}

bool tv_node_index_table(TvDatabase *database, const char *name, const TvTable *table,
                         GError **error)
{
    TvTable shape = *table;
    shape.name = (char *)name;
    if (table->key.count > 0 && !is_keyed_by_rowid(database, table) &&
        !tv_database_create_index(database, &shape, table->key, error))
        return false;
    return database->dialect != TV_DIALECT_POSTGRESQL ||
           tv_database_run(database, error, "ANALYZE %s", tv_database_quote(database, name));
}
