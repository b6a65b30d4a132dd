#include "translate/result.h"

/* MongoDB's limits. */
enum { MOST_STAGES = 1000, MOST_PIPELINE_BYTES = 8 << 20, MOST_LEVELS = 140, MOST_PIPELINES = 20 };

static void clear_level(void *level)
{
    g_free(((TvResultLevel *)level)->name);
}

static void clear_field(void *data)
{
    TvResultField *field = data;
    g_free(field->name);
    g_free(field->micros_name);
    g_free(field->separator);
}

static TvTranslation *translation_new(void)
{
    TvTranslation *translation = g_new0(TvTranslation, 1);
    translation->levels = g_array_new(FALSE, FALSE, sizeof(TvResultLevel));
    translation->fields = g_array_new(FALSE, FALSE, sizeof(TvResultField));
    g_array_set_clear_func(translation->levels, clear_level);
    g_array_set_clear_func(translation->fields, clear_field);
    return translation;
}

void tv_translation_free(TvTranslation *translation)
{
    g_free(translation->collection);
    json_decref(translation->pipeline);
    json_decref(translation->collation);
    json_decref(translation->parameters);
    json_decref(translation->assumes);
    json_decref(translation->advice);
    g_array_unref(translation->levels);
    g_array_unref(translation->fields);
    g_free(translation);
}

void tv_translation_add_level(TvTranslation *translation, const char *name, unsigned parent)
{
    TvResultLevel level = {g_strdup(name), parent};
    g_array_append_val(translation->levels, level);
}

void tv_translation_add_field(TvTranslation *translation, TvResultField field)
{
    field.name = g_strdup(field.name);
    field.micros_name = g_strdup(field.micros_name);
    field.separator = g_strdup(field.separator);
    g_array_append_val(translation->fields, field);
}

const char *tv_result_name(TvTranslator *t, TvList *taken, const char *wish)
{
    const char *name = wish;
    for (unsigned i = 2; tv_list_has_text(*taken, name); i++)
        name = tv_format(t, "%s_%u", wish, i);
    tv_list_add(t, taken, name);
    return name;
}

TvResultField tv_result_show(TvTranslator *t, TvTerm term, const char *name, TvList *taken,
                             TvList *names, TvList *values)
{
    TvResultField field = {.name = (char *)name,
                           .is_interval = term.form == TV_FORM_SPAN,
                           .inexact = term.inexact,
                           .representative = term.representative,
                           .separator = (char *)term.separator};
    TvTerm shown = term;
    if (term.bytewise)
        shown = tv_to_text(t, term);
    else if (term.form == TV_FORM_SPAN)
        shown = tv_span_text(t, term);
    else if (term.form == TV_FORM_MICROS)
        shown = tv_to_moment(t, term);
    else if (term.form == TV_FORM_BOOLEAN && term.table == NULL && !t->postgres)
        shown = tv_to_number(t, term);
    tv_list_add(t, names, name);
    tv_list_add(t, values, tv_term_present(t, shown));
    if (term.form != TV_FORM_MICROS)
        return field;
    field.micros_name = (char *)tv_result_name(t, taken, tv_format(t, "%s_us", name));
    tv_list_add(t, names, field.micros_name);
    tv_list_add(
        t, values,
        tv_mql(t, "{$toInt: {$mod: [{$add: [{$mod: [%1, 1000]}, 1000]}, 1000]}}", term.mql));
    return field;
}

/* MongoDB reads a dot or a dollar in a key, and JavaScript a number or __proto__. */
static bool is_plain_key(const char *name)
{
    return *name != '$' && strchr(name, '.') == NULL && strcmp(name, "__proto__") != 0 &&
           name[strspn(name, G_CSET_DIGITS)] != '\0';
}

const char *tv_result_document(TvTranslator *t, TvList names, TvList values)
{
    bool plain = true;
    for (unsigned i = 0; i < names.count; i++)
        plain = plain && is_plain_key(names.at[i]);
    TvList members = {0};
    for (unsigned i = 0; i < names.count; i++)
        tv_list_add(t, &members,
                    plain ? tv_mql_member(t, names.at[i], values.at[i])
                          : tv_mql(t, "[@1, @2]", tv_mql_text(t, names.at[i]), values.at[i]));
    return plain ? tv_mql_object(t, members)
                 : tv_mql(t, "{$arrayToObject: [[@1]]}", tv_list_join(t, members));
}

typedef struct {
    const TvSelect *select;
    TvResultField *fields; /* for each output */
} Showing;

static void show_outputs(TvFlow *flow, const Showing *showing)
{
    TvTranslator *t = flow->t;
    const GPtrArray *outputs = showing->select->outputs;
    TvList taken = {0};
    for (unsigned i = 0; i < outputs->len; i++)
        tv_result_name(t, &taken, ((const TvOutput *)outputs->pdata[i])->name);
    TvList names = {0};
    TvList values = {0};
    for (unsigned i = 0; i < outputs->len && !tv_stopped(t); i++)
        showing->fields[i] =
            tv_result_show(t, flow->outputs[i], taken.at[i], &taken, &names, &values);
    tv_flow_show(flow, tv_result_document(t, names, values));
}

static void show_step(TvFlow *flow, const void *showing)
{
    tv_select_finish(flow, ((const Showing *)showing)->select);
    show_outputs(flow, showing);
}

/* Then unattached rows can join the others in their final shape. */
static bool treats_rows_apart(const TvSelect *select)
{
    for (unsigned i = 0; select->kind == TV_SELECT_PLAIN && i < select->outputs->len; i++)
        if (tv_has_subquery(((const TvOutput *)select->outputs->pdata[i])->expr))
            return false;
    return select->from != NULL && !select->grouped && !select->distinct && select->limit == NULL &&
           select->offset == NULL &&
           select->windows->len + select->distinct_on->len + select->order_by->len == 0;
}

static TvFlow flat_query(TvTranslator *t, const TvSelect *select, TvTranslation *translation)
{
    g_autofree TvResultField *fields = g_new0(TvResultField, select->outputs->len);
    Showing showing = {select, fields};
    bool apart = treats_rows_apart(select);
    TvFlow flow = apart ? tv_from_then(t, NULL, select->from, tv_conjuncts(t, select->where),
                                       show_step, &showing)
                        : tv_select(t, NULL, select);
    if (!apart)
        show_outputs(&flow, &showing);
    tv_translation_add_level(translation, "", 0);
    for (unsigned i = 0; i < select->outputs->len; i++)
        tv_translation_add_field(translation, fields[i]);
    return flow;
}

typedef struct {
    TvTranslator *t;
    bool **marks;
    TvList unread; /* the columns that a star gives an EXISTS */
} Marking;

static bool mark_column(const TvExpr *expr, void *data)
{
    Marking *marking = data;
    const TvSelect *select = expr->select;
    if (expr->kind == TV_EXPR_EXISTS && select->is_star && !select->grouped && !select->distinct &&
        select->limit == NULL && select->offset == NULL && select->distinct_on->len == 0)
        for (unsigned i = 0; i < select->outputs->len; i++)
            tv_list_add(marking->t, &marking->unread,
                        ((const TvOutput *)select->outputs->pdata[i])->expr);
    if (expr->kind == TV_EXPR_COLUMN && !tv_list_has(marking->unread, expr))
        marking->marks[expr->relation->number][expr->column] = true;
    return true;
}

static void mark_select(const TvSelect *select, void *data)
{
    tv_select_walk_exprs(select, mark_column, data);
}

static bool **find_columns(TvTranslator *t, const TvSelect *select)
{
    const GPtrArray *relations = t->plan->relations;
    bool **marks = tv_arena_alloc(&t->arena, relations->len * sizeof *marks);
    for (unsigned i = 0; i < relations->len; i++) {
        size_t count = ((const TvRelation *)relations->pdata[i])->column_count;
        marks[i] = memset(tv_arena_alloc(&t->arena, count), 0, count);
    }
    tv_select_walk(select, mark_select, &(Marking){t, marks});
    return marks;
}

static bool **find_computed_columns(TvTranslator *t)
{
    TvSelect select = *t->plan->select;
    g_autoptr(GPtrArray) outputs = g_ptr_array_new();
    for (unsigned i = 0; i < select.outputs->len; i++) {
        TvOutput *output = select.outputs->pdata[i];
        bool computed = select.distinct || (output->expr && output->expr->kind != TV_EXPR_COLUMN);
        for (unsigned j = 0; j < select.order_by->len; j++)
            computed |= ((const TvSortKey *)select.order_by->pdata[j])->output == (int)i;
        if (computed)
            g_ptr_array_add(outputs, output);
    }
    select.outputs = outputs;
    return find_columns(t, &select);
}

static TvSource *find_source(const TvPlan *plan)
{
    for (unsigned i = 0; i < plan->relations->len; i++) {
        const TvTable *table = ((const TvRelation *)plan->relations->pdata[i])->table;
        if (table != NULL && table->sql_name != NULL && table->source != NULL &&
            table->source->driver->abilities & TV_CAN_QUERY)
            return table->source;
    }
    return NULL;
}

static void reserve_names(TvTranslator *t)
{
    g_hash_table_add(t->names, "row");
    g_hash_table_add(t->names, "all");
}

static bool is_too_deep(const json_t *json, unsigned level, unsigned pipelines)
{
    if (level > MOST_LEVELS || pipelines > MOST_PIPELINES)
        return true;
    for (size_t i = 0; i < json_array_size(json); i++)
        if (is_too_deep(json_array_get(json, i), level + 1, pipelines))
            return true;
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach((json_t *)json, key, member)
    {
        if (is_too_deep(member, level + 1, pipelines + (strcmp(key, "pipeline") == 0)))
            return true;
    }
    return false;
}

static json_t *describe_advice(TvList advice)
{
    json_t *all = advice.count > 0 ? json_array() : NULL;
    for (unsigned i = 0; i < advice.count; i++)
        if (!tv_list_has_text((TvList){advice.at, i}, advice.at[i]))
            json_array_append_new(all, tv_json_text(advice.at[i]));
    return all;
}

static void finish(TvTranslator *t, const TvFlow *flow, TvTranslation *translation)
{
    const char *text = tv_flow_pipeline(flow);
    if (tv_stopped(t))
        return;
    t->at = t->plan->at;
    json_error_t problem;
    translation->collection = g_strdup(flow->collection->name);
    translation->pipeline = json_loads(text, 0, &problem);
    if (translation->pipeline == NULL)
        tv_refuse(t, "the pipeline cannot be written: %s", problem.text);
    else if (strlen(text) > MOST_PIPELINE_BYTES ||
             json_array_size(translation->pipeline) > MOST_STAGES ||
             is_too_deep(translation->pipeline, 0, 0))
        tv_refuse(t, "the pipeline would be longer, or nest more deeply, than MongoDB allows");
    if (t->locale != NULL && strcmp(t->locale, "simple") != 0)
        translation->collation = json_pack("{ss}", "locale", t->locale);
    translation->assumes = tv_describe_assumptions(t, flow->links);
    translation->advice = describe_advice(flow->advice);
}

static void run(TvTranslator *t, TvTranslation *translation)
{
    const TvSelect *select = t->plan->select;
    if (t->plan->kind != TV_PLAN_SELECT || select->locks) {
        tv_refuse(t, t->plan->kind != TV_PLAN_SELECT
                         ? "a statement that writes is not a pipeline"
                         : "a pipeline cannot lock rows, as FOR UPDATE does");
        return;
    }
    tv_survey_expect(t->survey, select);
    t->used = find_columns(t, select);
    t->computed = find_computed_columns(t);
    translation->parameters = tv_find_parameters(t);
    reserve_names(t);
    TvFlow flow = tv_is_tree_query(select) ? tv_tree_query(t, select, translation)
                                           : flat_query(t, select, translation);
    finish(t, &flow, translation);
}

TvTranslation *tv_translate(const TvPlan *plan, const TvRoots *roots, TvSurvey *survey,
                            GError **refusal, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) compiled = g_hash_table_new(NULL, NULL);
    TvTranslator t = {
        .plan = plan,
        .layout = roots->layout,
        .roots = roots,
        .survey = survey,
        .source = find_source(plan),
        .sqlite = plan->dialect == TV_DIALECT_SQLITE,
        .mysql = plan->dialect == TV_DIALECT_MYSQL,
        .postgres = plan->dialect == TV_DIALECT_POSTGRESQL,
        .names = names,
        .named = named,
        .compiled = compiled,
        .at = plan->at,
    };
    g_autoptr(TvTranslation) translation = translation_new();
    run(&t, translation);
    tv_arena_clear(&t.arena);
    if (t.failure != NULL) {
        g_clear_error(&t.refusal);
        g_propagate_error(error, t.failure);
        return NULL;
    }
    if (t.refusal == NULL)
        return g_steal_pointer(&translation);
    g_propagate_error(refusal, t.refusal);
    return NULL;
}
