#include "curate/views.h"

#include "connect/retype.h"
#include "sql/lexer.h"
#include "sql/view.h"

enum { MOST_DEPTH = 64 };

typedef struct {
    TvReader original;
    const TvCatalog *catalog;
    TvViewExpander expand;
    const TvTable *corrected;
    char *select; /* NULL where the source does not tell */
    TvTable *rows;
} Expansion;

static bool expand(const TvTable *view, Expansion *expansion, GError **error)
{
    if (expansion->select == NULL)
        return tv_fail(error, TV_ERROR_INPUT, "its source does not tell its definition");
    g_autoptr(TvTable) rows = expansion->expand(view, expansion->select, expansion->catalog, error);
    if (rows == NULL)
        return false;
    if (rows->column_count != view->column_count)
        return tv_fail(error, TV_ERROR_INPUT, "its definition gives other columns");
    for (unsigned i = 0; i < view->column_count; i++)
        if (view->columns[i].type.kind != TV_NULL)
            tv_table_retype(rows, i, view->columns[i].type);
    expansion->rows = g_steal_pointer(&rows);
    return true;
}

static TvScan *scan_view(const TvTable *view, void *state, const TvScanRequest *request,
                         GError **error)
{
    Expansion *expansion = state;
    bool is_collated = false;
    for (size_t i = 0; i < request->count; i++)
        is_collated |= request->columns[i].compare_as != NULL;
    if (is_collated)
        tv_fail(error, TV_ERROR_INPUT, "only the source could join it by a collation");
    else if (expansion->rows != NULL || expand(view, expansion, error))
        return tv_table_scan(expansion->rows, request, error);
    tv_error_prefix(error, "the view \"%s\" cannot show the corrections of \"%s\"", view->name,
                    expansion->corrected->name);
    return NULL;
}

static void expansion_free(void *state)
{
    Expansion *expansion = state;
    if (expansion->original.free_state != NULL)
        expansion->original.free_state(expansion->original.state);
    g_clear_pointer(&expansion->rows, tv_table_free);
    g_free(expansion->select);
    g_free(expansion);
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
static bool correct_view(TvTable *view, const char *select, Expansion expansion, GPtrArray *tainted)
{
    for (unsigned i = 0; i < tainted->len && view->reader.scan != scan_view; i++) {
        const TvTable *table = tainted->pdata[i];
        if (table->source != view->source || (select != NULL && !reads_table(select, table)))
            continue;
        expansion.original = view->reader;
        expansion.select = g_strdup(select);
        expansion.corrected = table->reader.scan == scan_view
                                  ? ((const Expansion *)table->reader.state)->corrected
                                  : table;
        view->reader =
            (TvReader){scan_view, g_memdup2(&expansion, sizeof expansion), expansion_free};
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

bool tv_views_correct(const TvCatalog *catalog, const GPtrArray *corrected, TvViewExpander expander,
                      GError **error)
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
        if (!tv_view_read_definition(view, (char **)&definitions->pdata[views->len - 1], error))
            return false;
    }
    for (bool grew = true; grew;) {
        grew = false;
        for (unsigned i = 0; i < views->len; i++)
            grew |= correct_view(views->pdata[i], definitions->pdata[i],
                                 (Expansion){.catalog = catalog, .expand = expander}, tainted);
    }
    return true;
}
