#include "check/reading.h"

#include "base/hash.h"
#include "model/value_text.h"
#include "warehouse/change.h"
#include "warehouse/fit.h"

typedef enum { PASSED, WAS_NULL, FAILED, BROKE } Result;

TvValue tv_reading_key(TvEtlRun *scratch, const TvValue *row, const unsigned *at, unsigned count)
{
    return tv_source_key_text(scratch, tv_source_key(scratch, row, at, count));
}

static void record(TvReading *reading, Result result)
{
    reading->faults += result >= FAILED ? result : 0;
    reading->outcome = tv_hash_integer(reading->outcome + result + 1);
}

static TvValue compute(TvEtlRun *scratch, TvReading *reading, const TvFormula *formula,
                       const TvValue *row)
{
    TvValue value;
    g_autoptr(GError) error = NULL;
    bool computed = tv_formula_eval(formula, row, &scratch->arena, &value, &error);
    record(reading, computed ? PASSED : BROKE);
    return computed ? value : tv_null();
}

static TvValue map(TvEtlRun *scratch, TvReading *reading, const GPtrArray *parts)
{
    TvValue *values = tv_arena_alloc(&scratch->arena, parts->len * sizeof *values);
    for (unsigned i = 0; i < parts->len; i++) {
        values[i] = compute(scratch, reading, parts->pdata[i], reading->row);
        if (values[i].kind == TV_NULL || parts->len == 1)
            return values[i];
    }
    return parts->len == 0 ? tv_null() : tv_reading_key(scratch, values, NULL, parts->len);
}

static Result settle(TvEtlRun *scratch, const TvEtlField *field, TvValue *value)
{
    if (value->kind == TV_NULL)
        return field->required ? FAILED : WAS_NULL;
    if (value->kind == field->type.kind || tv_fit_field(value, field, &scratch->arena))
        return PASSED;
    *value = tv_null();
    return BROKE;
}

static Result test(TvEtlRun *scratch, const TvRule *rule, const TvValue *fields)
{
    TvValue truth;
    g_autoptr(GError) error = NULL;
    if (!tv_formula_test(rule->test, fields, &scratch->arena, &truth, &error))
        return BROKE;
    return truth.kind == TV_NULL ? WAS_NULL : tv_value_is_true(truth) ? PASSED : FAILED;
}

static void read_fields(TvEtlRun *scratch, const TvFeed *feed, TvReading *reading)
{
    const TvStar *star = feed->star;
    TvValue *mapped = tv_arena_alloc(&scratch->arena, star->field_count * sizeof *mapped);
    TvValue *fields = tv_arena_alloc(&scratch->arena, star->field_count * sizeof *fields);
    for (unsigned i = 0; i < star->field_count; i++)
        mapped[i] = map(scratch, reading, feed->fields[i].parts);
    for (unsigned i = 0; i < star->field_count; i++) {
        const TvFormula *clean = feed->fields[i].clean;
        fields[i] = clean != NULL ? compute(scratch, reading, clean, mapped) : mapped[i];
        record(reading, settle(scratch, &star->fields[i], &fields[i]));
    }
    for (unsigned i = 0; i < star->rule_count; i++)
        record(reading, test(scratch, &star->rules[i], fields));
    for (unsigned i = 0; i < star->lead_count; i++)
        if (star->fields[i].dimension != NULL && fields[i].kind != TV_NULL &&
            feed->fields[i].parts->len <= 1)
            fields[i] = tv_reading_key(scratch, &fields[i], NULL, 1);
    reading->fields = fields;
}

TvReading *tv_reading_new(TvEtlRun *scratch, const TvFeed *feed, const TvValue *table_row)
{
    TvReading *reading = tv_arena_alloc(&scratch->arena, sizeof *reading);
    TvValue *row = tv_arena_alloc(&scratch->arena, feed->reads.count * sizeof *row);
    for (unsigned i = 0; i < feed->reads.count; i++)
        row[i] = table_row[feed->reads.at[i]];
    TvColumns key = feed->row->key;
    *reading = (TvReading){
        .row = row,
        .digest = tv_integer((int64_t)tv_row_digest(scratch, row, feed->reads.count)),
        .key = tv_reading_key(scratch, row, key.at, key.count),
        .has_key = true,
    };
    for (unsigned i = 0; i < key.count; i++)
        reading->has_key &= row[key.at[i]].kind != TV_NULL;
    record(reading, reading->has_key ? PASSED : FAILED);
    read_fields(scratch, feed, reading);
    if (!feed->star->is_fact)
        reading->identity = tv_reading_key(scratch, reading->fields, NULL, feed->star->lead_count);
    return reading;
}
