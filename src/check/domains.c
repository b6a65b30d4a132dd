/* Chooses each column's values: first a plain row that passes every rule, then what else to try. */
#include "base/hash.h"
#include "check/model.h"
#include "check/reading.h"
#include "warehouse/change.h"

/* Spare fresh values, for rules such as `start < end`. */
enum { SPARE = 2 };

/* What the feeds do with a column. */
typedef struct {
    bool is_read;
    bool is_key;
    bool is_identity;
    bool is_change_time;
    bool is_fact_date;
    bool is_computed;        /* some expression does more than pass it on */
    unsigned uses;           /* fields that it goes into */
    const TvEtlField *field; /* one of those */
    const TvDomain *target;  /* for a reference: the key or identity that it names */
    GArray *candidates;      /* TvValue */
} Column;

typedef struct {
    TvModel *model;
    TvInput *input;
    Column *columns;
    TvValue *row;
    TvEtlRun scratch;
} Choice;

typedef struct {
    unsigned faults;
    uint64_t outcome;
    uint64_t meaning; /* a hash of its keys and its cleaned fields */
} Fate;

static Fate try_value(Choice *choice, unsigned column, TvValue value)
{
    TvValue kept = choice->row[column];
    choice->row[column] = value;
    tv_arena_reset(&choice->scratch.arena);
    Fate fate = {0};
    for (unsigned i = 0; i < choice->input->feeds->len; i++) {
        const TvFeed *feed = choice->input->feeds->pdata[i];
        TvReading *reading = tv_reading_new(&choice->scratch, feed, choice->row);
        fate.faults += reading->faults;
        fate.outcome = tv_hash_integer(fate.outcome) + reading->outcome;
        fate.meaning = tv_hash_bytes(reading->key.bytes, reading->key.length, fate.meaning) +
                       tv_row_digest(&choice->scratch, reading->fields, feed->star->field_count);
    }
    choice->row[column] = kept;
    return fate;
}

static const TvDomain *find_target(const TvModel *model, const TvFeed *feed, unsigned field,
                                   unsigned part)
{
    const TvFeed *keys_of = feed->fields[field].keys_of;
    const TvFeed *named = keys_of ? keys_of : feed->star->fields[field].dimension->feeds->pdata[0];
    g_auto(TvColumns) columns = {0};
    if (keys_of != NULL)
        tv_columns_add(&columns, keys_of->reads.at[keys_of->row->key.at[part]]);
    else
        tv_feed_field_columns(named, part, &columns);
    const TvInput *input = model->inputs->pdata[model->input_of[named->number]];
    return columns.count > 0 ? &input->domains[columns.at[0]] : NULL;
}

static bool is_computed(const TvFeed *feed, unsigned field)
{
    const TvFeedField *given = &feed->fields[field];
    for (unsigned i = 0; i < given->parts->len; i++)
        if (tv_formula_expr(given->parts->pdata[i])->kind != TV_EXPR_COLUMN)
            return true;
    return given->clean != NULL;
}

static void survey_field(Choice *choice, const TvFeed *feed, unsigned position)
{
    const TvEtlField *field = &feed->star->fields[position];
    g_auto(TvColumns) columns = {0};
    tv_feed_field_columns(feed, position, &columns);
    for (unsigned i = 0; i < columns.count; i++) {
        Column *column = &choice->columns[columns.at[i]];
        bool is_time = (int)position == feed->star->time_field;
        column->is_identity |= field->role == TV_ROLE_IDENTITY;
        column->is_change_time |= is_time && !feed->star->is_fact;
        column->is_fact_date |= is_time && feed->star->is_fact;
        column->is_computed |= is_computed(feed, position);
        column->uses++;
        column->field = field;
        if (field->dimension != NULL && i < feed->fields[position].parts->len)
            column->target = find_target(choice->model, feed, position, i);
    }
}

static void survey_feed(Choice *choice, const TvFeed *feed)
{
    for (unsigned i = 0; i < feed->reads.count; i++) {
        choice->columns[feed->reads.at[i]].is_read = true;
        choice->columns[feed->reads.at[i]].is_key |= tv_columns_contain(feed->row->key, i);
    }
    for (unsigned i = 0; i < feed->star->field_count; i++)
        survey_field(choice, feed, i);
}

static TvSamples samples_of(const Choice *choice, unsigned column, GArray *values)
{
    return (TvSamples){choice->input->table->columns[column].type.kind, values,
                       &choice->model->arena};
}

static bool is_unique(const TvTable *table, unsigned column)
{
    for (unsigned i = 0; i < table->unique_keys->len; i++)
        if (tv_columns_contain(g_array_index(table->unique_keys, TvColumns, i), column))
            return true;
    return tv_columns_contain(table->key, column);
}

static unsigned wanted_count(const Choice *choice, unsigned column)
{
    TvScope scope = choice->model->scope;
    const Column *use = &choice->columns[column];
    if (use->is_key || use->target != NULL || is_unique(choice->input->table, column))
        return use->is_key && use->uses == 0 ? scope.keys : MAX(scope.keys, scope.values);
    return scope.values;
}

static void list_candidates(Choice *choice, unsigned column)
{
    Column *use = &choice->columns[column];
    TvDomain *domain = &choice->input->domains[column];
    use->candidates = g_array_new(FALSE, FALSE, sizeof(TvValue));
    TvSamples samples = samples_of(choice, column, use->candidates);
    unsigned count = wanted_count(choice, column);
    for (unsigned i = 0; use->target != NULL && i < use->target->ordinary; i++)
        tv_samples_add(&samples, g_array_index(use->target->values, TvValue, i));
    if (samples.kind == TV_NULL && use->field != NULL && use->field->role == TV_ROLE_MEASURE)
        samples.kind = TV_INTEGER;
    tv_samples_add_fresh(&samples, count + SPARE);
    tv_samples_add_hinted(&samples, domain->hints, count);
    tv_samples_add_spelled(&samples, count + SPARE);
    choice->row[column] =
        use->candidates->len > 0 ? g_array_index(use->candidates, TvValue, 0) : tv_null();
}

/* Gives one column the first value that lowers the count of faults most. */
static bool improve_column(Choice *choice, unsigned column, unsigned *faults)
{
    const GArray *candidates = choice->columns[column].candidates;
    bool improved = false;
    for (unsigned i = 0; candidates != NULL && i<candidates->len && * faults> 0; i++) {
        Fate fate = try_value(choice, column, g_array_index(candidates, TvValue, i));
        if (fate.faults < *faults) {
            *faults = fate.faults;
            choice->row[column] = g_array_index(candidates, TvValue, i);
            improved = true;
        }
    }
    return improved;
}

static bool improve_any(Choice *choice, unsigned *faults)
{
    bool improved = false;
    for (unsigned column = choice->input->table->column_count; column-- > 0;)
        improved |= improve_column(choice, column, faults);
    return improved;
}

/* For a rule that no one column can satisfy. */
static bool improve_pair(Choice *choice, unsigned *faults)
{
    for (unsigned column = 0; column < choice->input->table->column_count; column++) {
        const GArray *candidates = choice->columns[column].candidates;
        TvValue kept = choice->row[column];
        for (unsigned i = 0; candidates != NULL && i < MIN(candidates->len, TV_MOST_DOMAIN); i++) {
            choice->row[column] = g_array_index(candidates, TvValue, i);
            if (improve_any(choice, faults))
                return true;
        }
        choice->row[column] = kept;
    }
    return false;
}

static bool find_plain_row(Choice *choice)
{
    unsigned faults = try_value(choice, 0, choice->row[0]).faults;
    while (faults > 0)
        if (!improve_any(choice, &faults) && !improve_pair(choice, &faults))
            return false;
    return true;
}

static bool note_once(GArray *hashes, uint64_t hash)
{
    for (unsigned i = 0; i < hashes->len; i++)
        if (g_array_index(hashes, uint64_t, i) == hash)
            return false;
    g_array_append_val(hashes, hash);
    return true;
}

static bool fill_clock(Choice *choice, unsigned column, TvSamples *values)
{
    unsigned loads = choice->model->scope.loads;
    for (unsigned load = 0; load <= loads + 1; load++) {
        TvValue time = tv_scalar(TV_TIMESTAMP, tv_load_time(load <= loads ? (int)load : -1));
        if (tv_samples_add(values, time) != (int)load ||
            try_value(choice, column, g_array_index(values->values, TvValue, load)).faults > 0) {
            g_array_set_size(values->values, 0);
            return false;
        }
    }
    return true;
}

/* Returns their meanings. */
static GArray *fill_ordinary(Choice *choice, unsigned column, TvSamples *values)
{
    const GArray *candidates = choice->columns[column].candidates;
    GArray *meanings = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    note_once(meanings, try_value(choice, column, choice->row[column]).meaning);
    tv_samples_add(values, choice->row[column]);
    for (unsigned i = 0; i < candidates->len && meanings->len < wanted_count(choice, column); i++) {
        Fate fate = try_value(choice, column, g_array_index(candidates, TvValue, i));
        if (fate.faults == 0 && note_once(meanings, fate.meaning))
            tv_samples_add(values, g_array_index(candidates, TvValue, i));
    }
    return meanings;
}

static bool minds_spelling(const GArray *hints)
{
    for (unsigned i = 0; i < hints->len; i++)
        if (g_array_index(hints, TvHint, i).use == TV_HINT_SPELLING)
            return true;
    return false;
}

static GArray *list_unusual(Choice *choice, unsigned column)
{
    const Column *use = &choice->columns[column];
    const TvDomain *domain = &choice->input->domains[column];
    const TvTable *table = choice->input->table;
    TvSamples unusual = samples_of(choice, column, g_array_new(FALSE, FALSE, sizeof(TvValue)));
    if (!table->columns[column].not_null &&
        !(table->key_enforced && tv_columns_contain(table->key, column)))
        tv_samples_add(&unusual, tv_null());
    if ((use->is_computed || minds_spelling(domain->hints)) &&
        choice->row[column].kind == TV_TEXT && !domain->is_clock)
        tv_samples_add_variants(&unusual, choice->row[column], domain->hints);
    tv_samples_add_hinted(&unusual, domain->hints, 1);
    if (use->is_fact_date && unusual.kind != TV_INTEGER)
        tv_samples_add(&unusual, tv_scalar(TV_DATE, tv_load_time(-1) / TV_MICROS_A_DAY));
    return unusual.values;
}

/* Adds each value that makes the row fare in a new way; being cleaned into an ordinary value is one
 * such way. */
static void add_essential(Choice *choice, unsigned column, const GArray *offered,
                          const GArray *meanings, GArray *outcomes)
{
    TvSamples values = samples_of(choice, column, choice->input->domains[column].values);
    for (unsigned i = 0; i < offered->len && values.values->len < TV_MOST_DOMAIN; i++) {
        TvValue value = g_array_index(offered, TvValue, i);
        Fate fate = try_value(choice, column, value);
        unsigned known = values.values->len;
        for (unsigned j = 0; meanings != NULL && fate.faults == 0 && j < meanings->len; j++)
            fate.outcome += fate.meaning == g_array_index(meanings, uint64_t, j);
        if (tv_samples_add(&values, value) == (int)known && !note_once(outcomes, fate.outcome))
            g_array_set_size(values.values, known);
    }
}

static bool is_in_formula(const TvStar *star, unsigned field)
{
    for (unsigned i = 0; i < star->rule_count; i++)
        if (tv_columns_contain(tv_formula_slots(star->rules[i].test), field))
            return true;
    for (unsigned i = 0; i < star->field_count; i++)
        if (star->fields[i].fallback != NULL &&
            tv_columns_contain(tv_formula_slots(star->fields[i].fallback), field))
            return true;
    return false;
}

/* Whether the tasks only ever compare the column's values for equality. */
static bool is_symmetric(const Choice *choice, unsigned column)
{
    const Column *use = &choice->columns[column];
    const TvDomain *domain = &choice->input->domains[column];
    const TvStar *star = ((const TvFeed *)choice->input->feeds->pdata[0])->star;
    return choice->input->feeds->len == 1 && use->uses == 1 && !use->is_computed &&
           !domain->by_row && use->field->role == TV_ROLE_ATTRIBUTE &&
           domain->ordinary == choice->model->scope.values &&
           choice->input->table->columns[column].type.kind == use->field->type.kind &&
           !is_in_formula(star, (unsigned)(use->field - star->fields));
}

static void fill_domain(Choice *choice, unsigned column)
{
    const Column *use = &choice->columns[column];
    TvDomain *domain = &choice->input->domains[column];
    TvSamples values = samples_of(choice, column, domain->values);
    domain->is_clock = use->is_change_time && !use->is_key && fill_clock(choice, column, &values);
    g_autoptr(GArray) meanings = domain->is_clock ? NULL : fill_ordinary(choice, column, &values);
    domain->ordinary = domain->values->len;
    domain->by_row = use->is_key || use->is_identity || is_unique(choice->input->table, column);
    domain->symmetry = is_symmetric(choice, column) ? use->field : NULL;

    g_autoptr(GArray) unusual = list_unusual(choice, column);
    g_autoptr(GArray) outcomes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    note_once(outcomes, try_value(choice, column, choice->row[column]).outcome);
    add_essential(choice, column, unusual, meanings, outcomes);
    add_essential(choice, column, use->candidates, NULL, outcomes);
    domain->essential = domain->values->len;
    for (unsigned i = 0; i < unusual->len && domain->values->len < TV_MOST_DOMAIN; i++)
        tv_samples_add(&values, g_array_index(unusual, TvValue, i));
}

void tv_model_fill_domains(TvModel *model, TvInput *input)
{
    unsigned width = input->table->column_count;
    g_autofree Column *columns = g_new0(Column, width);
    g_autofree TvValue *row = g_new0(TvValue, width);
    Choice choice = {model, input, columns, row, {.etl = model->etl}};
    for (unsigned i = 0; i < input->feeds->len; i++)
        survey_feed(&choice, input->feeds->pdata[i]);
    for (unsigned i = 0; i < width; i++)
        if (columns[i].is_read)
            list_candidates(&choice, i);
    input->is_usable = find_plain_row(&choice);
    for (unsigned i = 0; i < width; i++) {
        if (columns[i].is_read) {
            fill_domain(&choice, i);
            g_array_unref(columns[i].candidates);
        }
    }
    tv_arena_clear(&choice.scratch.arena);
    tv_buffer_clear(&choice.scratch.buffer);
}
