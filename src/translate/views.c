#include "translate/views.h"

#include "sql/quote.h"
#include "sql/view.h"

/* A materialized view holds the rows of its last refresh, which its tables no longer give. */
static const GArray *ask_if_stored(const TvTable *view, TvSurvey *survey, GError **error)
{
    g_autoptr(GString) sql =
        g_string_new("SELECT 1 FROM pg_catalog.pg_class WHERE relkind <> 'v' AND oid = ");
    TvValue name = tv_text(view->sql_name);
    tv_sql_append_value(sql, TV_DIALECT_POSTGRESQL, &name);
    return tv_survey_ask(survey, view->source, g_string_append(sql, "::regclass")->str, error);
}

static bool add_definition(GHashTable *definitions, TvTable *view, TvSurvey *survey, GError **error)
{
    if (view->source->dialect == TV_DIALECT_POSTGRESQL) {
        const GArray *stored = ask_if_stored(view, survey, error);
        if (stored == NULL || stored->len > 0)
            return stored != NULL;
    }
    char *definition = NULL;
    if (!tv_view_read_definition(view, &definition, error))
        return false;
    if (definition != NULL)
        g_hash_table_insert(definitions, view, definition);
    return true;
}

static bool is_computed(const TvTable *table, const TvPlan *plan, const TvLayout *layout)
{
    return table != NULL && table->is_view && table->source->driver->abilities & TV_CAN_QUERY &&
           table->source->dialect == plan->dialect && tv_layout_home(layout, table) == NULL;
}

bool tv_expand_views(TvQuery *query, const TvLayout *layout, TvSurvey *survey, GError **error)
{
    g_autoptr(GHashTable) definitions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    while (query->plan != NULL && query->plan->kind == TV_PLAN_SELECT) {
        unsigned known = g_hash_table_size(definitions);
        for (unsigned i = 0; i < query->plan->relations->len; i++) {
            TvTable *table = ((const TvRelation *)query->plan->relations->pdata[i])->table;
            if (is_computed(table, query->plan, layout) &&
                !add_definition(definitions, table, survey, error))
                return false;
        }
        if (g_hash_table_size(definitions) == known)
            break;
        tv_plan_free(query->plan);
        query->plan = tv_plan_new_expanded(query->text, query->at, query->dialect, layout->catalog,
                                           definitions, &query->problem);
    }
    return true;
}
