#include "check/parts.h"

typedef enum { ORDINARY, ESSENTIAL, ALL } Breadth;

/* A part in the making. */
typedef struct {
    const TvModel *model;
    TvPart *part;
    bool *needed; /* by star */
} Cone;

static void *zeroed(TvPart *part, size_t size)
{
    return memset(tv_arena_alloc(&part->arena, size), 0, size);
}

/* Takes over `name`. */
static Cone start(const TvModel *model, char *name, int assertion)
{
    TvPart *part = g_new0(TvPart, 1);
    part->name = name;
    part->assertion = assertion;
    part->given = zeroed(part, model->inputs->len * sizeof *part->given);
    part->modes = zeroed(part, model->inputs->len * sizeof *part->modes);
    part->limits = zeroed(part, model->inputs->len * sizeof *part->limits);
    for (unsigned i = 0; i < model->inputs->len; i++)
        part->limits[i] = zeroed(part, ((TvInput *)model->inputs->pdata[i])->table->column_count);
    return (Cone){model, part, zeroed(part, model->etl->stars->len)};
}

void tv_part_free(TvPart *part)
{
    tv_columns_clear(&part->varied);
    tv_columns_clear(&part->opening);
    tv_columns_clear(&part->tasks);
    tv_columns_clear(&part->pairs);
    tv_arena_clear(&part->arena);
    g_free(part->name);
    g_free(part);
}

static void vary_column(const Cone *cone, const TvFeed *feed, unsigned column, Breadth breadth)
{
    unsigned number = cone->model->input_of[feed->number];
    const TvInput *input = cone->model->inputs->pdata[number];
    const TvDomain *domain = &input->domains[column];
    const unsigned counts[] = {domain->ordinary, domain->essential, domain->values->len};
    uint8_t *limit = &cone->part->limits[number][column];
    *limit = (uint8_t)MAX(*limit, counts[breadth]);
}

static void vary_field(const Cone *cone, const TvFeed *feed, unsigned field, Breadth breadth)
{
    g_auto(TvColumns) columns = {0};
    tv_feed_field_columns(feed, field, &columns);
    for (unsigned i = 0; i < columns.count; i++)
        vary_column(cone, feed, columns.at[i], breadth);
}

/* To change a key of one column that the source keeps unique is to delete a row and insert one. */
static void vary_key(const Cone *cone, const TvFeed *feed, Breadth breadth)
{
    TvColumns key = feed->row->key;
    for (unsigned i = 0; i < key.count; i++) {
        unsigned column = feed->reads.at[key.at[i]];
        if (!feed->table->key_enforced || feed->table->key.count > 1 ||
            !tv_columns_contain(feed->table->key, column))
            vary_column(cone, feed, column, breadth);
    }
}

static void vary_rows(const Cone *cone, const TvFeed *feed)
{
    cone->needed[feed->star->number] = true;
    cone->part->modes[cone->model->input_of[feed->number]] = TV_INPUT_VARIED;
}

static void vary_fields(const Cone *cone, const TvStar *star, TvColumns fields, Breadth breadth)
{
    for (unsigned i = 0; i < star->feeds->len; i++) {
        vary_rows(cone, star->feeds->pdata[i]);
        for (unsigned j = 0; j < fields.count; j++)
            vary_field(cone, star->feeds->pdata[i], fields.at[j], breadth);
    }
}

static void vary_keys(const Cone *cone, const TvStar *star, Breadth breadth)
{
    for (unsigned i = 0; i < star->feeds->len; i++)
        vary_key(cone, star->feeds->pdata[i], breadth);
}

static void include(TvColumns *fields, unsigned field)
{
    if (!tv_columns_contain(*fields, field))
        tv_columns_add(fields, field);
}

/* Adds the fields that meet those in a rule or that their defaults read. */
static void spread(const TvStar *star, TvColumns *fields)
{
    for (unsigned next = 0; next < fields->count; next++) {
        unsigned field = fields->at[next];
        for (unsigned i = 0; i <= star->rule_count; i++) {
            bool is_rule = i < star->rule_count;
            const TvFormula *formula = is_rule ? star->rules[i].test : star->fields[field].fallback;
            TvColumns read = formula != NULL ? tv_formula_slots(formula) : (TvColumns){0};
            for (unsigned j = 0; j < read.count && (!is_rule || tv_columns_contain(read, field));
                 j++)
                include(fields, read.at[j]);
        }
    }
}

/* What decides which row is which entity, and which value wins. */
static void add_frame(const TvStar *dimension, TvColumns *fields)
{
    for (unsigned i = 0; i < dimension->lead_count; i++)
        include(fields, i);
    include(fields, (unsigned)dimension->time_field);
}

/* One attribute of a type stands for all, where only its changing matters. */
static void add_one_of_type(const TvStar *dimension, unsigned type, TvColumns *fields)
{
    int found = -1;
    for (unsigned i = dimension->field_count; i-- > 0;) {
        if (dimension->fields[i].change_type == type && tv_columns_contain(*fields, i))
            return;
        found = dimension->fields[i].change_type == type ? (int)i : found;
    }
    if (found >= 0)
        tv_columns_add(fields, (unsigned)found);
}

static TvInputMode mode_of(const Cone *cone, const TvFeed *feed)
{
    return cone->part->modes[cone->model->input_of[feed->number]];
}

/* Where a reference is part of a key, each plain row names another row of the dimension. */
static unsigned rows_named(const TvModel *model, const TvFeed *feed, unsigned reference)
{
    const TvInput *input = model->inputs->pdata[model->input_of[feed->number]];
    g_auto(TvColumns) columns = {0};
    tv_feed_field_columns(feed, reference, &columns);
    for (unsigned i = 0; i < columns.count; i++)
        if (input->domains[columns.at[i]].by_row)
            return model->scope.keys;
    return 1;
}

static void give_dimensions(const Cone *cone, const TvFeed *feed)
{
    for (unsigned i = 0; i < feed->star->lead_count; i++) {
        const TvStar *dimension = feed->star->fields[i].dimension;
        if (dimension == NULL)
            continue;
        const TvFeed *keys_of = feed->fields[i].keys_of;
        const TvFeed *named = keys_of != NULL ? keys_of : dimension->feeds->pdata[0];
        TvPart *part = cone->part;
        unsigned input = cone->model->input_of[named->number];
        part->modes[input] = MAX(part->modes[input], TV_INPUT_GIVEN);
        part->given[input] = MAX(part->given[input], rows_named(cone->model, feed, i));
        cone->needed[dimension->number] = true;
    }
}

static bool is_varied(const Cone *cone, const TvStar *star)
{
    for (unsigned i = 0; i < star->feeds->len; i++)
        if (mode_of(cone, star->feeds->pdata[i]) == TV_INPUT_VARIED)
            return true;
    return false;
}

static TvPart *finish(const Cone *cone)
{
    const TvGraph *graph = cone->model->graph;
    TvPart *part = cone->part;
    for (unsigned i = 0; i < graph->etl->feeds->len; i++) {
        const TvFeed *feed = graph->etl->feeds->pdata[i];
        if (feed->star->is_fact && cone->needed[feed->star->number] &&
            mode_of(cone, feed) == TV_INPUT_VARIED)
            give_dimensions(cone, feed);
    }
    for (unsigned i = 0; i < cone->model->inputs->len; i++)
        if (part->modes[i] == TV_INPUT_VARIED)
            tv_columns_add(&part->varied, i);
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(unsigned));
    for (unsigned number = 0; number < graph->count; number++) {
        const TvEtlTask *task = tv_graph_task(graph, number);
        if (!cone->needed[task->star->number] ||
            (task->feed != NULL && mode_of(cone, task->feed) == TV_INPUT_EMPTY))
            continue;
        tv_columns_add(&part->opening, number);
        if (!is_varied(cone, task->star))
            continue;
        for (unsigned i = 0; i < part->tasks.count; i++)
            if (!tv_graph_precedes(graph, part->tasks.at[i], number))
                g_array_append_vals(pairs, ((unsigned[]){part->tasks.at[i], number}), 2);
        tv_columns_add(&part->tasks, number);
    }
    part->pairs = tv_columns_copy((const unsigned *)(void *)pairs->data, pairs->len);
    return part;
}

static void vary_star(const Cone *cone, const TvStar *star, Breadth breadth)
{
    g_auto(TvColumns) fields = {0};
    for (unsigned i = 0; i < star->field_count; i++)
        tv_columns_add(&fields, i);
    vary_fields(cone, star, fields, breadth);
    vary_keys(cone, star, breadth);
}

static TvPart *new_whole(const TvModel *model, const char *name, int assertion)
{
    Cone cone = start(model, g_strdup(name), assertion);
    for (unsigned i = 0; i < model->etl->stars->len; i++)
        vary_star(&cone, model->etl->stars->pdata[i], ALL);
    return finish(&cone);
}

TvPart *tv_part_new_whole(const TvModel *model)
{
    return new_whole(model, "every table", -1);
}

/* How a row fares says nothing of what a default makes of it. */
static Breadth breadth_of(const TvStar *star, TvColumns fields)
{
    for (unsigned i = 0; i < fields.count; i++) {
        const TvFormula *fallback = star->fields[fields.at[i]].fallback;
        if (fallback != NULL && tv_formula_slots(fallback).count > 0)
            return ALL;
    }
    return ESSENTIAL;
}

/* Each group of fields that meet in rules has a part. A dimension's identity and time are in all of
 * them with their ordinary values. */
static void add_field_parts(GPtrArray *parts, const TvModel *model, const TvStar *star)
{
    g_auto(TvColumns) covered = {0};
    g_auto(TvColumns) frame = {0};
    if (!star->is_fact)
        add_frame(star, &frame);
    for (unsigned seed = 0; seed < star->field_count; seed++) {
        if (tv_columns_contain(covered, seed))
            continue;
        g_auto(TvColumns) group = tv_columns_copy(&seed, 1);
        if (seed == 0 && !star->is_fact)
            add_frame(star, &group);
        spread(star, &group);
        g_autofree char *names = tv_table_column_names(star->shape, group);
        Cone cone = start(model, g_strdup_printf("%s: %s", star->name, names), -1);
        cone.part->uses_symmetry = true;
        vary_fields(&cone, star, group, breadth_of(star, group));
        vary_fields(&cone, star, frame, ORDINARY);
        if (seed == 0 || star->is_fact)
            vary_keys(&cone, star, ESSENTIAL);
        g_ptr_array_add(parts, finish(&cone));
        for (unsigned i = 0; i < group.count; i++)
            include(&covered, group.at[i]);
    }
}

static void add_reference_part(GPtrArray *parts, const TvModel *model, const TvFeed *feed,
                               unsigned reference)
{
    const TvStar *fact = feed->star;
    const TvStar *dimension = fact->fields[reference].dimension;
    Cone cone = start(model,
                      g_strdup_printf("%s from %s, with %s", fact->name, feed->name,
                                      fact->fields[reference].name),
                      -1);
    vary_rows(&cone, feed);
    vary_field(&cone, feed, reference, ORDINARY);
    if (dimension->is_versioned)
        vary_field(&cone, feed, (unsigned)fact->time_field, ORDINARY);
    g_auto(TvColumns) fields = {0};
    for (unsigned i = 0; i < dimension->lead_count; i++)
        tv_columns_add(&fields, i);
    add_one_of_type(dimension, 2, &fields);
    vary_fields(&cone, dimension, fields, ORDINARY);
    g_ptr_array_add(parts, finish(&cone));
}

void tv_parts_add_built_in(GPtrArray *parts, const TvModel *model, bool reduce)
{
    const TvEtl *etl = model->etl;
    if (!reduce) {
        g_ptr_array_add(parts, tv_part_new_whole(model));
        return;
    }
    for (unsigned i = 0; i < etl->stars->len; i++)
        add_field_parts(parts, model, etl->stars->pdata[i]);
    for (unsigned i = 0; i < etl->feeds->len; i++) {
        const TvFeed *feed = etl->feeds->pdata[i];
        for (unsigned j = 0; j < feed->star->lead_count; j++)
            if (feed->star->fields[j].dimension != NULL)
                add_reference_part(parts, model, feed, j);
    }
}

static bool reads(const TvAssertion *assertion, const TvEtlStore *store)
{
    return store != NULL && assertion->tables[store->number];
}

/* Besides the fields that the query reads, what decides which rows a dimension has. */
static void vary_dimension(const Cone *cone, const TvStar *star, const TvAssertion *assertion,
                           TvColumns *fields)
{
    add_frame(star, fields);
    add_one_of_type(star, 2, fields);
    if (reads(assertion, star->history))
        add_one_of_type(star, 4, fields);
    vary_fields(cone, star, *fields, ORDINARY);
    for (unsigned i = 0; i < star->feeds->len; i++)
        for (unsigned j = 0; j < star->lead_count; j++)
            vary_field(cone, star->feeds->pdata[i], j, ESSENTIAL);
}

static bool is_date(const TvEtlField *field)
{
    return field->role == TV_ROLE_REFERENCE && field->dimension == NULL;
}

static void vary_for(const Cone *cone, const TvStar *star, const TvAssertion *assertion)
{
    g_auto(TvColumns) fields = {0};
    for (unsigned i = 0; i < star->field_count; i++)
        if (assertion->fields[star->number][i] ||
            (is_date(&star->fields[i]) && reads(assertion, cone->model->etl->calendar)))
            tv_columns_add(&fields, i);
    if (fields.count == 0 && !cone->needed[star->number] && !reads(assertion, star->table) &&
        !reads(assertion, star->history) && !reads(assertion, star->quarantine))
        return;
    for (unsigned i = 0; i < fields.count; i++) {
        const TvStar *dimension = star->fields[fields.at[i]].dimension;
        if (dimension != NULL)
            cone->needed[dimension->number] = true;
        if (dimension != NULL && dimension->is_versioned)
            include(&fields, (unsigned)star->time_field);
    }
    spread(star, &fields);
    vary_fields(cone, star, fields, ALL);
    if (!star->is_fact)
        vary_dimension(cone, star, assertion, &fields);
    if (reads(assertion, star->quarantine) || (star->is_fact && reads(assertion, star->history)))
        vary_star(cone, star, ESSENTIAL);
}

static TvPart *new_cone(const TvModel *model, unsigned number, bool is_narrow)
{
    const TvAssertion *assertion = model->assertions->pdata[number];
    Cone cone =
        start(model, g_strconcat(assertion->name, is_narrow ? ", one row a table" : "", NULL),
              (int)number);
    cone.part->is_narrow = is_narrow;
    /* Facts first, since they bring in the dimensions whose keys are read. */
    for (unsigned i = model->etl->stars->len; i-- > 0;)
        vary_for(&cone, model->etl->stars->pdata[i], assertion);
    return finish(&cone);
}

void tv_parts_add_assertions(GPtrArray *parts, const TvModel *model, bool reduce)
{
    for (unsigned number = 0; number < model->assertions->len; number++) {
        const TvAssertion *assertion = model->assertions->pdata[number];
        g_ptr_array_add(parts, reduce ? new_cone(model, number, false)
                                      : new_whole(model, assertion->name, (int)number));
        /* With so few rows it can afford the many cells that a join with conditions needs. */
        if (reduce && model->scope.widens)
            g_ptr_array_add(parts, new_cone(model, number, true));
    }
}
