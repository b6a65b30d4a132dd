#include "sql/view.h"

#include "sql/lexer.h"

/* SQLite gives the whole CREATE VIEW, in which the first AS comes before the query. */
static const char *skip_heading(const char *definition, TvDialect dialect)
{
    TvLexer lexer = {.next = definition, .dialect = dialect};
    for (TvToken token;
         dialect == TV_DIALECT_SQLITE && (token = tv_lexer_next(&lexer)).kind != TV_TOKEN_END;)
        if (tv_token_is(&token, "as"))
            return token.start + token.length;
    return definition;
}

bool tv_view_read_definition(const TvTable *view, char **definition, GError **error)
{
    static const char *const queries[] = {
        [TV_DIALECT_POSTGRESQL] = "SELECT pg_catalog.pg_get_viewdef($1::text::regclass)",
        [TV_DIALECT_MYSQL] = "SELECT REPLACE(view_definition, CONCAT('`', DATABASE(), '`.'), '')"
                             " FROM information_schema.views"
                             " WHERE table_schema = DATABASE() AND table_name = ?",
        [TV_DIALECT_SQLITE] = "SELECT sql FROM sqlite_schema WHERE type = 'view' AND name = ?",
    };
    TvSource *source = view->source;
    if (!(source->driver->abilities & TV_CAN_QUERY))
        return true;
    TvValue name = tv_text(source->dialect == TV_DIALECT_POSTGRESQL ? view->sql_name : view->name);
    g_auto(TvResult) result = {0};
    g_auto(TvArena) arena = {0};
    TvValue text = tv_null();
    if (!source->driver->query(source, queries[source->dialect], &name, 1, &result, error) ||
        !tv_result_first_value(&result, &arena, &text, error))
        return false;
    *definition = text.length > 0 ? g_strdup(skip_heading(text.bytes, source->dialect)) : NULL;
    return true;
}

/* A materialized view holds the rows of its last refresh, which its tables no longer give. */
static bool ask_if_materialized(const TvTable *view, bool *is_materialized, GError **error)
{
    static const char sql[] =
        "SELECT 1 FROM pg_catalog.pg_class WHERE relkind <> 'v' AND oid = $1::text::regclass";
    TvValue name = tv_text(view->sql_name);
    g_auto(TvResult) result = {0};
    g_auto(TvArena) arena = {0};
    TvValue found = tv_null();
    bool ok = view->source->driver->query(view->source, sql, &name, 1, &result, error) &&
              tv_result_first_value(&result, &arena, &found, error);
    *is_materialized = found.kind != TV_NULL;
    return ok;
}

static bool add_definition(GHashTable *definitions, TvTable *view, GError **error)
{
    bool is_materialized = false;
    if (view->source->dialect == TV_DIALECT_POSTGRESQL &&
        !ask_if_materialized(view, &is_materialized, error))
        return false;
    char *definition = NULL;
    if (!is_materialized && !tv_view_read_definition(view, &definition, error))
        return false;
    if (definition != NULL)
        g_hash_table_insert(definitions, view, definition);
    return true;
}

static bool can_expand(const TvTable *table, const TvPlan *plan)
{
    return table != NULL && table->is_view && table->source->driver->abilities & TV_CAN_QUERY &&
           table->source->dialect == plan->dialect;
}

bool tv_query_expand_views(TvQuery *query, const TvCatalog *catalog, TvViewIsStored is_stored,
                           const void *data, GError **error)
{
    g_autoptr(GHashTable) definitions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    while (query->plan != NULL && query->plan->kind == TV_PLAN_SELECT) {
        unsigned known = g_hash_table_size(definitions);
        for (unsigned i = 0; i < query->plan->relations->len; i++) {
            TvTable *table = ((const TvRelation *)query->plan->relations->pdata[i])->table;
            if (can_expand(table, query->plan) && !is_stored(table, data) &&
                !add_definition(definitions, table, error))
                return false;
        }
        if (g_hash_table_size(definitions) == known)
            break;
        tv_plan_free(query->plan);
        query->plan = tv_plan_new_expanded(query->text, query->at, query->dialect, catalog,
                                           definitions, &query->problem);
    }
    return true;
}
