#include "translate/prove.h"

#include "sql/formula.h"
#include "sql/print.h"
#include "sql/walk.h"
#include "translate/flatten.h"
#include "translate/rows.h"

struct TvProver {
    TvMongo *mongo;
    TvPlanRunner run_elsewhere;
    void *data;
};

TvProver *tv_prover_new(const TvPlace *place, TvContext *context, TvPlanRunner run_elsewhere,
                        void *data, GError **error)
{
    TvProver prover = {tv_mongo_connect(place->text, place->shown, context, error), run_elsewhere,
                       data};
    return prover.mongo ? g_memdup2(&prover, sizeof prover) : NULL;
}

void tv_prover_free(TvProver *prover)
{
    tv_mongo_free(prover->mongo);
    g_free(prover);
}

typedef struct {
    const TvProver *prover;
    const TvQuery *query;
    const TvTranslation *translation;
    TvSource *source; /* NULL where no one source can run the statement */
    TvRows expected;
    TvRows given;
    TvArena arena;
} Trial;

static void trial_clear(Trial *trial)
{
    g_array_unref(trial->expected.values);
    g_array_unref(trial->given.values);
    tv_arena_clear(&trial->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trial, trial_clear)

static TvSource *sole_source(const TvPlan *plan)
{
    TvSource *source = NULL;
    for (unsigned i = 0; i < plan->relations->len; i++) {
        const TvTable *table = ((const TvRelation *)plan->relations->pdata[i])->table;
        if (table == NULL)
            continue;
        if (table->source == NULL || table->is_overlaid ||
            !(table->source->driver->abilities & TV_CAN_QUERY) ||
            (source && source != table->source))
            return NULL;
        source = table->source;
    }
    return source;
}

static double seconds_since(int64_t start)
{
    return (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
}

static bool run_select(Trial *trial, TvSelect *select, GError **error)
{
    g_array_set_size(trial->expected.values, 0);
    trial->expected.width = select->outputs->len;
    if (trial->source == NULL) {
        TvPlan plan = *trial->query->plan;
        plan.select = select;
        return trial->prover->run_elsewhere.run(&plan, trial->expected.values, &trial->arena,
                                                trial->prover->data, error);
    }
    g_autoptr(GString) sql = g_string_new(NULL);
    return tv_print_select(sql, select, &(TvPrinter){trial->source->dialect}, error) &&
           tv_query_values(trial->source, sql->str, trial->expected.values, &trial->arena, error);
}

/* The user's own text wherever the source can take it, so that our reading of it is tested too. */
static bool run_source(Trial *trial, GError **error)
{
    const TvQuery *query = trial->query;
    if (trial->source == NULL || trial->source->dialect != query->dialect ||
        query->plan->parameters->len > 0)
        return run_select(trial, query->plan->select, error);
    return tv_query_values(trial->source, query->text, trial->expected.values, &trial->arena,
                           error);
}

/* libbson takes the operator $type for part of an old spelling of binary data. So it reads only
 * the values, and never an object around them. */
static void append_json(bson_t *out, const char *key, const json_t *json)
{
    static const char *const wrappers[] = {"$numberLong", "$numberDouble", "$numberDecimal",
                                           "$date",       "$binary",       "$regularExpression",
                                           NULL};
    void *member = json_object_iter((json_t *)json);
    if (json_is_array(json) ||
        (member != NULL && !g_strv_contains(wrappers, json_object_iter_key(member)))) {
        g_autoptr(bson_t) inner = bson_new();
        for (; member != NULL; member = json_object_iter_next((json_t *)json, member))
            append_json(inner, json_object_iter_key(member), json_object_iter_value(member));
        for (size_t i = 0; i < json_array_size(json); i++) {
            g_autofree char *index = g_strdup_printf("%zu", i);
            append_json(inner, index, json_array_get(json, i));
        }
        (json_is_array(json) ? bson_append_array : bson_append_document)(out, key, -1, inner);
        return;
    }
    g_autoptr(json_t) holder = json_pack("{sO}", "value", json);
    g_autofree char *text = tv_json_dump(holder, false);
    g_autoptr(bson_t) read = bson_new_from_json((const uint8_t *)text, -1, NULL);
    bson_iter_t value;
    if (read != NULL && bson_iter_init_find(&value, read, "value"))
        bson_append_iter(out, key, -1, &value);
}

static bool run_target(Trial *trial, GError **error)
{
    const TvTranslation *translation = trial->translation;
    TvMongo *mongo = trial->prover->mongo;
    g_autoptr(bson_t) pipeline = bson_new();
    g_autoptr(bson_t) options = bson_new();
    append_json(pipeline, "pipeline", translation->pipeline);
    if (translation->collation != NULL)
        append_json(options, "collation", translation->collation);
    g_autoptr(mongoc_collection_t) collection =
        mongoc_database_get_collection(mongo->database, translation->collection);
    g_autoptr(mongoc_cursor_t) cursor =
        mongoc_collection_aggregate(collection, MONGOC_QUERY_NONE, pipeline, options, NULL);
    const bson_t *document = NULL;
    while (mongoc_cursor_next(cursor, &document))
        tv_flatten_document(translation, document, trial->given.values, &trial->arena);
    bson_error_t cause;
    if (!mongoc_cursor_error(cursor, &cause))
        return true;
    if (cause.domain == MONGOC_ERROR_SERVER || cause.domain == MONGOC_ERROR_QUERY)
        return tv_fail(error, TV_ERROR_INPUT, "MongoDB could not run it: %s", cause.message);
    return tv_mongo_fail(mongo, &cause, error, "run the pipeline of %s", trial->query->name);
}

static bool find_collation(const TvExpr *expr, void *found)
{
    *(bool *)found |= tv_expr_is_call(expr, TV_FN_COLLATE) ||
                      (expr->kind == TV_EXPR_COLUMN && tv_expr_column(expr)->collation != NULL);
    return true;
}

static size_t offset_of(const TvSelect *select, TvArena *arena)
{
    g_autoptr(TvFormula) formula =
        select->offset ? tv_formula_compile(select->offset, NULL, NULL, NULL) : NULL;
    TvValue count;
    return formula && tv_formula_eval(formula, NULL, arena, &count, NULL)
               ? (size_t)MAX(count.integer, 0)
               : 0;
}

/* The select without its limits, and with its sort keys after its outputs. */
static bool run_with_keys(Trial *trial, GArray *fields, GError **error)
{
    TvSelect select = *trial->query->plan->select;
    unsigned width = select.outputs->len;
    g_autoptr(GPtrArray) outputs = g_ptr_array_copy(select.outputs, NULL, NULL);
    g_autofree TvOutput *hidden = g_new0(TvOutput, select.order_by->len);
    g_autofree unsigned *places = g_new0(unsigned, select.order_by->len);
    for (unsigned i = 0; i < select.order_by->len; i++) {
        const TvSortKey *key = select.order_by->pdata[i];
        TvResultField field = {.representative = trial->query->dialect == TV_DIALECT_MYSQL};
        tv_expr_walk(key->expr, find_collation, &field.representative);
        g_array_append_val(fields, field);
        places[i] = key->output >= 0 ? (unsigned)key->output : outputs->len;
        if (key->output >= 0)
            continue;
        hidden[i] = (TvOutput){"sort key", key->expr->type, key->expr, true};
        g_ptr_array_add(outputs, &hidden[i]);
    }
    select.outputs = outputs;
    select.limit = select.offset = NULL;
    if (!run_select(trial, &select, error))
        return false;
    TvRows rows = {g_array_new(FALSE, FALSE, sizeof(TvValue)), fields->len};
    for (size_t i = 0; i < tv_rows_count(trial->expected); i++) {
        const TvValue *row = &g_array_index(trial->expected.values, TvValue, i * outputs->len);
        g_array_append_vals(rows.values, row, width);
        for (unsigned j = 0; j < select.order_by->len; j++)
            g_array_append_vals(rows.values, &row[places[j]], 1);
    }
    g_array_unref(trial->expected.values);
    trial->expected = rows;
    return true;
}

static bool compare(Trial *trial, TvProof *proof, GError **error)
{
    const TvSelect *select = trial->query->plan->select;
    const GArray *described = trial->translation->fields;
    g_autoptr(GArray) fields = g_array_new(FALSE, FALSE, sizeof(TvResultField));
    g_array_append_vals(fields, described->data, described->len);
    proof->rows = tv_rows_count(trial->expected);
    if (tv_rows_count(trial->given) != proof->rows) {
        proof->difference =
            g_strdup_printf("MongoDB gives %zu rows; the source has %" G_GUINT64_FORMAT,
                            tv_rows_count(trial->given), proof->rows);
        return true;
    }
    tv_rows_normalize(trial->expected, trial->given, fields, &trial->arena);
    if (tv_rows_are_in_step(trial->expected, trial->given, fields))
        return true;
    if (select->order_by->len > 0 || select->limit != NULL || select->offset != NULL) {
        if (!run_with_keys(trial, fields, error))
            return false;
        tv_rows_normalize(trial->expected, trial->given, fields, &trial->arena);
    }
    proof->difference = tv_rows_find_difference(trial->expected, trial->given, fields,
                                                offset_of(select, &trial->arena));
    return true;
}

static bool run_both(Trial *trial, TvProof *proof, GError **error)
{
    int64_t start = g_get_monotonic_time();
    if (!run_source(trial, error))
        return false;
    proof->source_seconds = seconds_since(start);
    start = g_get_monotonic_time();
    if (!run_target(trial, error))
        return false;
    proof->target_seconds = seconds_since(start);
    return compare(trial, proof, error);
}

bool tv_prove(const TvProver *prover, const TvQuery *query, const TvTranslation *translation,
              TvProof *proof, GError **error)
{
    unsigned width = translation->fields->len;
    g_auto(Trial) trial = {prover,
                           query,
                           translation,
                           sole_source(query->plan),
                           {g_array_new(FALSE, FALSE, sizeof(TvValue)), width},
                           {g_array_new(FALSE, FALSE, sizeof(TvValue)), width}};
    *proof = (TvProof){0};
    if (trial.source == NULL)
        prover->run_elsewhere.prepare(query->plan);
    g_autoptr(GError) problem = NULL;
    if (run_both(&trial, proof, &problem))
        return true;
    if (problem->code != TV_ERROR_INPUT) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
    g_auto(GStrv) parts = tv_error_split(problem);
    proof->difference = g_strdup(parts[0]);
    return true;
}
