#include "model/source.h"
#include "transform/query.h"
#include "transform/stage.h"

typedef struct {
    TvStage stage; /* the next step's; `input` is NULL before the first table */
    TvChainOptions options;
    TvCatalog *visible;
    bool is_stashed; /* `input` holds its rows, and does not compute them */
} Builder;

static void add_table(Builder *builder, TvTable *table, bool is_stashed)
{
    g_ptr_array_add(builder->stage.chain->tables, table);
    builder->stage.input = table;
    builder->is_stashed = is_stashed;
}

static void start_at(Builder *builder, const TvTable *origin, bool is_stashed)
{
    builder->stage.origin = origin;
    add_table(builder, tv_origin_new(origin), is_stashed);
}

static bool check_names(const TvTransformStep *step, const TvTable *table, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < table->column_count; i++)
        if (!g_hash_table_add(names, table->columns[i].name))
            return tv_fail_at(error, step->at, "two mappings write the field \"%s\"",
                              table->columns[i].name);
    return table->column_count > 0 || tv_fail_at(error, step->at, "the step gives no fields");
}

static bool stash_input(Builder *builder, uint64_t most_rows, GError **error)
{
    TvTable *stash =
        tv_stash_flows(builder->stage.input, most_rows, builder->stage.chain->context, error);
    if (stash != NULL)
        add_table(builder, stash, true);
    return stash != NULL;
}

static bool only_maps_follow(const TvStage *stage)
{
    const GPtrArray *steps = stage->chain->transform->steps;
    for (unsigned i = stage->number; i < steps->len; i++)
        if (((const TvTransformStep *)steps->pdata[i])->kind != TV_STEP_MAP)
            return false;
    return true;
}

/* What a function gives with no "cast" has the type that all its values turn out to share. */
static bool add_map(Builder *builder, GError **error)
{
    const TvStage *stage = &builder->stage;
    g_autoptr(TvTable) map = tv_map_new(stage);
    bool is_typed = true;
    for (unsigned i = 0; i < stage->step->mappings->len; i++) {
        const TvMapping *mapping = stage->step->mappings->pdata[i];
        if (!tv_mapping_bind(stage, mapping, map, error))
            return false;
        is_typed = is_typed && (!tv_mapping_calls_function(mapping) || mapping->casts->len > 0);
    }
    if (!check_names(stage->step, map, error))
        return false;
    add_table(builder, g_steal_pointer(&map), false);
    return is_typed ||
           stash_input(builder, only_maps_follow(stage) ? builder->options.most_rows : 0, error);
}

static TvScan *scan_alias(const TvTable *table G_GNUC_UNUSED, void *state,
                          const TvScanRequest *request, GError **error)
{
    return tv_table_scan(state, request, error);
}

static TvTable *alias_of(const TvTable *table, const char *name)
{
    TvTable *alias = tv_shape_copy(table);
    g_free(alias->name);
    alias->name = g_strdup(name);
    alias->reader = (TvReader){scan_alias, (void *)table};
    return alias;
}

static void show_instead(GPtrArray *tables, TvTable *alias)
{
    for (unsigned i = tables->len; i-- > 0;) {
        const TvTable *table = tables->pdata[i];
        if (table->source == NULL && tv_names_alike(table->name, alias->name))
            g_ptr_array_remove_index(tables, i);
    }
    g_ptr_array_add(tables, alias);
}

/* The rows so far are "input", and after the first step also stand for the "from" table. */
static TvTable *run_query(Builder *builder, GError **error)
{
    TvChain *chain = builder->stage.chain;
    const char *from = chain->transform->from.text;
    /* A query may read a table twice, or again after a restart. */
    if (builder->stage.number > 1 && !builder->is_stashed && !stash_input(builder, 0, error))
        return NULL;
    const TvTable *input = builder->stage.input;
    g_autoptr(GPtrArray) tables = g_ptr_array_copy(builder->visible->tables, NULL, NULL);
    g_autoptr(TvTable) as_input = input ? alias_of(input, "input") : NULL;
    g_autoptr(TvTable) as_from = NULL;
    if (as_input != NULL)
        show_instead(tables, as_input);
    if (from != NULL && input != NULL && builder->stage.number > 1) {
        as_from = alias_of(input, ((const TvTable *)chain->tables->pdata[0])->name);
        show_instead(tables, as_from);
    }
    TvCatalog catalog = *builder->visible;
    catalog.tables = tables;
    TvWord text = builder->stage.step->text;
    return tv_sql_query_table(
        &(TvSqlQuery){text.text, text.at, &catalog, .context = chain->context},
        chain->transform->name.text, error);
}

static bool add_step(Builder *builder, GError **error)
{
    const TvTransformStep *step = builder->stage.step;
    if (step->kind == TV_STEP_MAP)
        return add_map(builder, error);
    TvTable *table = step->kind == TV_STEP_FILTER   ? tv_filter_new(&builder->stage, error)
                     : step->kind == TV_STEP_REDUCE ? tv_reduce(&builder->stage, error)
                                                    : run_query(builder, error);
    if (table == NULL)
        return false;
    add_table(builder, table, false);
    if (step->kind != TV_STEP_FILTER)
        start_at(builder, table, true);
    return check_names(step, table, error);
}

/* Whether computing a row twice gives the same, and leaves no other trace. */
static bool is_pure(const TvTransform *transform)
{
    for (unsigned i = 0; i < transform->steps->len; i++) {
        const TvTransformStep *step = transform->steps->pdata[i];
        for (unsigned j = 0; j < step->mappings->len; j++)
            if (tv_mapping_calls_function(step->mappings->pdata[j]))
                return false;
        if (step->kind == TV_STEP_REDUCE || step->kind == TV_STEP_SQL)
            return false;
    }
    return transform->rejects.text == NULL;
}

static bool start(Builder *builder, GError **error)
{
    const TvTransform *transform = builder->stage.chain->transform;
    if (transform->from.text == NULL)
        return true;
    TvTable *from = tv_catalog_find_table(builder->visible, transform->from.text, error);
    if (from == NULL)
        return tv_error_locate(error, transform->from.at);
    const TvTransformStep *first = transform->steps->len > 0 ? transform->steps->pdata[0] : NULL;
    bool types_must_hold =
        (builder->options.is_shared && is_pure(transform)) ||
        (first != NULL && first->kind == TV_STEP_SQL && strcasestr(first->text.text, "input"));
    if (types_must_hold && !tv_table_settle_types(from, error))
        return false;
    start_at(builder, from, false);
    return true;
}

static bool build(Builder *builder, GError **error)
{
    TvChain *chain = builder->stage.chain;
    const TvTransform *transform = chain->transform;
    if (!tv_rejects_check_file(transform->rejects, error) || !start(builder, error))
        return false;
    for (unsigned i = 0; i < transform->steps->len; i++) {
        builder->stage.step = transform->steps->pdata[i];
        builder->stage.number = i + 1;
        if (!add_step(builder, error))
            return false;
    }
    if (builder->options.is_shared && !is_pure(transform) && !builder->is_stashed &&
        !stash_input(builder, 0, error))
        return false;
    chain->origin = builder->stage.origin;
    chain->result = alias_of(builder->stage.input, transform->name.text);
    return tv_find_columns(chain->result, transform->key, &chain->result->key, error);
}

/* A transform may have the name of the table that it reads. */
static GPtrArray *visible_tables(const TvTransform *transform, const TvCatalog *catalog)
{
    GPtrArray *tables = g_ptr_array_copy(catalog->tables, NULL, NULL);
    bool is_namesake = false;
    for (unsigned i = 0; i < tables->len; i++) {
        const TvTable *table = tables->pdata[i];
        if (!tv_names_alike(table->name, transform->name.text))
            continue;
        if (table->source == NULL && is_namesake)
            g_ptr_array_remove_index(tables, i);
        is_namesake = table->source != NULL;
    }
    return tables;
}

TvChain *tv_chain_new_bare(TvContext *context)
{
    static const TvTransform query = {.name = {"query"}};
    TvChain *chain = g_new(TvChain, 1);
    *chain =
        (TvChain){&query, context, g_ptr_array_new_with_free_func((GDestroyNotify)tv_table_free),
                  .rejects = tv_rejects_new(), .texts = g_string_chunk_new(4096)};
    return chain;
}

TvChain *tv_chain_new(const TvTransform *transform, const TvCatalog *catalog,
                      TvChainOptions options, TvContext *context, GError **error)
{
    g_autoptr(TvChain) chain = tv_chain_new_bare(context);
    chain->transform = transform;
    g_autoptr(GPtrArray) tables = visible_tables(transform, catalog);
    TvCatalog visible = *catalog;
    visible.tables = tables;
    return build(&(Builder){{chain}, options, &visible}, error) ? g_steal_pointer(&chain) : NULL;
}

void tv_chain_free(TvChain *chain)
{
    g_clear_pointer(&chain->result, tv_table_free);
    g_ptr_array_unref(chain->tables);
    g_array_unref(chain->rejects);
    g_string_chunk_free(chain->texts);
    g_free(chain);
}

const TvTable *tv_chain_result(const TvChain *chain)
{
    return chain->result;
}
