/* Screen: computes a row's fields, cleans them, and quarantines the row unless they pass. */
#include "model/value_text.h"
#include "warehouse/fit.h"
#include "warehouse/tasks.h"

typedef struct {
    TvEtlRun *run;
    const TvFeed *feed;
    TvValue *change;
    TvValue *fields;
    TvValue *uncleaned; /* room for a copy of the fields */
} Screen;

static bool refuse_expression(const Screen *screen, const char *subject, int field, GError *cause)
{
    g_auto(GStrv) message = tv_error_split(cause);
    g_error_free(cause);
    return tv_quarantine(screen->run, screen->feed, screen->change,
                         (TvRefusal){TV_REASON_EXPRESSION, subject, field},
                         "%s cannot be computed: %s", subject, message[0]);
}

static inline bool compute(const Screen *screen, const TvFormula *formula, const TvValue *row,
                           unsigned field, TvValue *result)
{
    GError *cause = NULL;
    return tv_formula_eval(formula, row, &screen->run->arena, result, &cause) ||
           refuse_expression(screen, screen->feed->star->fields[field].name, (int)field, cause);
}

/* A reference of several columns is their key, or NULL if any of them is. */
static bool map_reference(const Screen *screen, unsigned field)
{
    const GPtrArray *parts = screen->feed->fields[field].parts;
    TvValue *values = tv_etl_values(screen->run, parts->len);
    for (unsigned i = 0; i < parts->len; i++) {
        if (!compute(screen, parts->pdata[i], screen->change + TV_CHANGE_ROW, field, &values[i]))
            return false;
        if (values[i].kind == TV_NULL)
            return true;
    }
    screen->fields[field] = tv_source_key(screen->run, values, NULL, parts->len);
    return true;
}

static bool map(const Screen *screen)
{
    for (unsigned i = 0; i < screen->feed->star->field_count; i++) {
        const GPtrArray *parts = screen->feed->fields[i].parts;
        if (parts->len == 1 ? !compute(screen, parts->pdata[0], screen->change + TV_CHANGE_ROW, i,
                                       &screen->fields[i])
                            : parts->len > 1 && !map_reference(screen, i))
            return false;
    }
    return true;
}

static bool clean(const Screen *screen)
{
    const TvStar *star = screen->feed->star;
    if (star->spec->clean->len == 0)
        return true;
    memcpy(screen->uncleaned, screen->fields, star->field_count * sizeof(TvValue));
    for (unsigned i = 0; i < star->field_count; i++) {
        const TvFormula *formula = screen->feed->fields[i].clean;
        if (formula != NULL && !compute(screen, formula, screen->uncleaned, i, &screen->fields[i]))
            return false;
    }
    return true;
}

static bool convert(const Screen *screen, unsigned position)
{
    const TvEtlField *field = &screen->feed->star->fields[position];
    TvValue *value = &screen->fields[position];
    if (tv_fit_field(value, field, &screen->run->arena))
        return true;
    g_autofree char *shown = tv_values_describe(value, 1);
    return tv_quarantine(screen->run, screen->feed, screen->change,
                         (TvRefusal){TV_REASON_TYPE, field->name, (int)position},
                         "%s is %s, which is not of type %s", field->name, shown,
                         tv_kind_name(field->type.kind));
}

static bool check_fields(const Screen *screen)
{
    const TvStar *star = screen->feed->star;
    for (unsigned i = 0; i < star->field_count; i++) {
        const TvEtlField *field = &star->fields[i];
        TvKind kind = screen->fields[i].kind;
        if (kind == TV_NULL && field->required)
            return tv_quarantine(screen->run, screen->feed, screen->change,
                                 (TvRefusal){TV_REASON_REQUIRED, field->name, (int)i},
                                 "%s is required, but is NULL", field->name);
        if (kind != TV_NULL && kind != field->type.kind && !convert(screen, i))
            return false;
    }
    return true;
}

static bool refuse_unstorable(const Screen *screen, const char *name, int field,
                              const TvValue *value)
{
    g_autofree char *shown = tv_values_describe(value, 1);
    return tv_quarantine(screen->run, screen->feed, screen->change,
                         (TvRefusal){TV_REASON_TYPE, name, field},
                         "%s is %s, which the warehouse's database cannot hold%s", name, shown,
                         value->kind == TV_DECIMAL ? " exactly: round it under \"clean\"" : "");
}

/* The database would refuse the whole load for one such value. */
static bool check_limits(const Screen *screen)
{
    const TvStar *star = screen->feed->star;
    TvEtlRun *run = screen->run;
    const TvValue *key = &screen->change[TV_CHANGE_KEY];
    if (run->dialect == NULL)
        return true;
    if (star->is_fact && !tv_key_fits_database(key, *run->dialect, &run->arena))
        return refuse_unstorable(screen, "the key", -1, key);
    for (unsigned i = star->is_fact ? star->lead_count : 0;
         i < star->lead_count + star->attribute_count; i++)
        if (!tv_fits_database(&screen->fields[i], *run->dialect, &run->arena))
            return refuse_unstorable(screen, star->fields[i].name, (int)i, &screen->fields[i]);
    return true;
}

static int first_field(const TvRule *rule)
{
    TvColumns slots = tv_formula_slots(rule->test);
    return slots.count > 0 ? (int)slots.at[0] : -1;
}

static bool check_rules(const Screen *screen)
{
    const TvStar *star = screen->feed->star;
    for (const TvRule *rule = star->rules; rule != NULL && rule < star->rules + star->rule_count;
         rule++) {
        GError *cause = NULL;
        TvValue truth;
        if (!tv_formula_test(rule->test, screen->fields, &screen->run->arena, &truth, &cause))
            return refuse_expression(screen, rule->name, first_field(rule), cause);
        if (truth.kind != TV_NULL && !tv_value_is_true(truth))
            return tv_quarantine(screen->run, screen->feed, screen->change,
                                 (TvRefusal){TV_REASON_RULE, rule->name, first_field(rule)},
                                 "it breaks the rule %s", rule->name);
    }
    return true;
}

bool tv_screen(TvEtlRun *run, const TvEtlStore *queue, TvBatch *changes, GError **error)
{
    const TvFeed *feed = queue->feed;
    Screen screen = {run, feed, .uncleaned = tv_etl_values(run, feed->star->field_count)};
    TvBatch passed = {changes->values, 0, changes->width};
    for (size_t i = 0; i < changes->rows; i++) {
        screen.change = tv_batch_row(changes, i);
        screen.fields = tv_change_fields(feed, screen.change);
        if (tv_change_is_delete(screen.change) ||
            (map(&screen) && clean(&screen) && check_fields(&screen) && check_rules(&screen) &&
             check_limits(&screen)))
            tv_batch_keep(&passed, screen.change);
    }
    return passed.rows == 0 || run->state->emit(run->state, feed->screened, &passed, error);
}
