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
