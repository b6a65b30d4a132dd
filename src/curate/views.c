#include "curate/views.h"

#include "sql/lexer.h"
#include "sql/quote.h"

enum { MOST_DEPTH = 64 };

typedef struct {
    TvReader original;
    const TvTable *corrected;
} Guard;

static TvScan *refuse(const TvTable *view, void *state, const TvScanRequest *request G_GNUC_UNUSED,
                      GError **error)
{
    const TvTable *table = ((const Guard *)state)->corrected;
    tv_fail(error, TV_ERROR_INPUT,
            "the view \"%s\" would not show the corrections of \"%s\", since %s computes it",
            view->name, table->name, view->source->shown);
    tv_error_hint(error, "use the view's own SELECT in its place: a query sees corrected rows");
    return NULL;
}

static void guard_free(void *state)
{
    const TvReader *original = &((Guard *)state)->original;
    if (original->free_state != NULL)
        original->free_state(original->state);
    g_free(state);
}

/* `definition` stays NULL where the source does not tell. */
static bool read_definition(const TvTable *view, char **definition, GError **error)
{
    static const char *const queries[] = {
        [TV_DIALECT_POSTGRESQL] = "SELECT pg_catalog.pg_get_viewdef($1::text::regclass)",
        [TV_DIALECT_MYSQL] = "SELECT view_definition FROM information_schema.views"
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
    *definition = text.length > 0 ? g_strdup(text.bytes) : NULL;
    return true;
}

static bool is_named(const TvTable *table, const char *name)
{
    const char *dot = strchr(table->name, '.');
    return tv_names_alike(table->name, name) || (dot != NULL && tv_names_alike(dot + 1, name));
}

/* Whether the table's name stands where a table could. In doubt, it does. */
static bool reads_table(const char *definition, const TvTable *table)
{
    TvLexer lexer = {.next = definition, .dialect = table->source->dialect};
    g_auto(TvArena) arena = {0};
    bool in_from[MOST_DEPTH] = {false};
    unsigned depth = 0;
    for (TvToken token; (token = tv_lexer_next(&lexer)).kind != TV_TOKEN_END;) {
        bool is_name = token.kind == TV_TOKEN_WORD || token.kind == TV_TOKEN_NAME ||
                       token.kind == TV_TOKEN_STRING;
        if (is_name && in_from[depth] &&
            is_named(table, tv_token_text(&token, lexer.dialect, &arena).bytes))
            return true;
        if (tv_token_is(&token, "(")) {
            if (++depth == MOST_DEPTH)
                return true;
            in_from[depth] = in_from[depth - 1];
        } else if (tv_token_is(&token, ")")) {
            depth -= depth > 0;
        } else if (tv_token_is(&token, "from join in table select where")) {
            in_from[depth] = !tv_token_is(&token, "select where");
        }
    }
    return false;
}

/* `tainted` has the corrected tables, and gains the views over them. */
static bool guard_view(TvTable *view, const char *definition, GPtrArray *tainted)
{
    for (unsigned i = 0; i < tainted->len && view->reader.scan != refuse; i++) {
        const TvTable *table = tainted->pdata[i];
        if (table == view || table->source != view->source ||
            (definition != NULL && !reads_table(definition, table)))
            continue;
        Guard guard = {view->reader, table};
        if (table->reader.scan == refuse)
            guard.corrected = ((const Guard *)table->reader.state)->corrected;
        view->reader = (TvReader){refuse, g_memdup2(&guard, sizeof guard), guard_free};
        view->is_overlaid = true;
        g_ptr_array_add(tainted, view);
        return true;
    }
    return false;
}

static bool has_source(const GPtrArray *tables, const TvSource *source)
{
    for (unsigned i = 0; i < tables->len; i++)
        if (((const TvTable *)tables->pdata[i])->source == source)
            return true;
    return false;
}

bool tv_views_guard(const TvCatalog *catalog, const GPtrArray *corrected, GError **error)
{
    g_autoptr(GPtrArray) tainted = g_ptr_array_copy((GPtrArray *)corrected, NULL, NULL);
    g_autoptr(GPtrArray) views = g_ptr_array_new();
    g_autoptr(GPtrArray) definitions = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < catalog->tables->len; i++) {
        TvTable *view = catalog->tables->pdata[i];
        if (!view->is_view || !has_source(corrected, view->source))
            continue;
        g_ptr_array_add(views, view);
        g_ptr_array_add(definitions, NULL);
        if (!read_definition(view, (char **)&definitions->pdata[views->len - 1], error))
            return false;
    }
    for (bool grew = true; grew;) {
        grew = false;
        for (unsigned i = 0; i < views->len; i++)
            grew |= guard_view(views->pdata[i], definitions->pdata[i], tainted);
    }
    return true;
}
