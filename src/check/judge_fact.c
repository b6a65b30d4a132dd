/* What a load must have done to a fact table. */
#include "check/judge.h"
#include "model/calendar.h"
#include "model/key.h"
#include "warehouse/change.h"

/* The last moment of the fact's date. */
static int64_t time_of(const TvStar *star, const TvValue *fields)
{
    TvValue date = star->time_field >= 0 ? fields[star->time_field] : tv_null();
    if (date.kind == TV_NULL)
        return INT64_MAX;
    return tv_moment_micros(date) + (date.kind == TV_DATE ? TV_MICROS_A_DAY - 1 : 0);
}

/* The latest version that starts by `time`, or else the earliest; NULL where there is none. */
static TvValue find_version(const TvJudge *judge, const TvStar *dimension, TvValue identity,
                            int64_t time)
{
    TvValue found = tv_null();
    TV_EACH_ENTRY(row, judge->world->entries, dimension->table->number)
    {
        if (tv_judge_is_entity(judge, dimension, row->row, identity) &&
            (found.kind == TV_NULL || row->row[dimension->ending.at[0] - 1].integer <= time))
            found = row->row[0];
    }
    return found;
}

static TvValue resolve(const TvJudge *judge, const TvFeed *feed, const TvValue *fields,
                       unsigned reference)
{
    const TvStar *dimension = feed->star->fields[reference].dimension;
    TvValue named = fields[reference];
    if (named.kind == TV_NULL)
        return named;
    if (dimension == NULL) {
        TvCivilDate day =
            tv_civil_from_days(tv_floor_divide(tv_moment_micros(named), TV_MICROS_A_DAY));
        return tv_integer((day.year * 100 + day.month) * 100 + day.day);
    }
    if (feed->fields[reference].keys_of != NULL) {
        const TvEntry *record = tv_judge_record(judge, feed->fields[reference].keys_of, named);
        if (record == NULL)
            return tv_null();
        named = record->row[TV_RECORD_IDENTITY];
    }
    return find_version(judge, dimension, named, time_of(feed->star, fields));
}

static bool resolves(const TvJudge *judge, const TvFeed *feed, const TvValue *fields)
{
    for (unsigned i = 0; i < feed->star->lead_count; i++)
        if (fields[i].kind != TV_NULL && resolve(judge, feed, fields, i).kind == TV_NULL)
            return false;
    return true;
}

static void stand(const TvJudge *judge, const TvEntry *record, TvRecordStanding standing)
{
    if (tv_record_standing(record) != standing)
        tv_judge_amend(judge, record, TV_RECORD_STANDING, tv_integer(standing));
}

static void follow_row(TvJudge *judge, const TvFeed *feed, const TvReading *row)
{
    const TvEntry *record = tv_judge_record(judge, feed, row->key);
    bool was_loaded = tv_record_standing(record) >= TV_RECORD_LIVE;
    if (was_loaded && record->row[TV_RECORD_DIGEST].integer == row->digest.integer) {
        stand(judge, record, TV_RECORD_LIVE);
        return;
    }
    bool loads = resolves(judge, feed, row->fields) &&
                 !(was_loaded && feed->star->spec->on_change == TV_ON_CHANGE_QUARANTINE);
    if (!loads)
        g_array_append_val(judge->held, row->key);
    if (loads || !was_loaded)
        tv_judge_write(
            judge, feed, row->key,
            tv_judge_new_record(judge, feed, row, loads ? TV_RECORD_LIVE : TV_RECORD_WAITING));
}

/* A new fact that only waits for its dimension's row outlives its source. */
static void follow_old_key(TvJudge *judge, const TvFeed *feed, const TvEntry *record)
{
    TvRecordStanding standing = tv_record_standing(record);
    if (tv_judge_has_key(judge, feed, record->key)) {
        if (standing == TV_RECORD_WAITING)
            stand(judge, record, TV_RECORD_NONE);
    } else if (standing == TV_RECORD_NONE || feed->star->spec->removes_deleted) {
        stand(judge, record, TV_RECORD_NONE);
    } else if (standing != TV_RECORD_WAITING ||
               resolves(judge, feed, record->row + TV_RECORD_FIELDS)) {
        stand(judge, record, TV_RECORD_GONE);
    } else {
        g_array_append_val(judge->held, record->key);
    }
}

static bool is_fact(const TvEntry *row, const TvFeed *feed, TvValue key)
{
    return tv_value_is_identical(row->row[TV_COLUMN_SOURCE_KEY], key) &&
           tv_value_is_identical(row->row[TV_COLUMN_FEED], tv_text(feed->name));
}

static const TvEntry *find_fact(TvEntries entries, const TvFeed *feed, TvValue key,
                                const TvEntry *after)
{
    const TvEntry *row = after;
    do
        row = tv_entries_next(entries, feed->star->table->number, row);
    while (row != NULL && !is_fact(row, feed, key));
    return row;
}

static bool has_same_links(const TvStar *star, const TvEntry *record, const TvEntry *old)
{
    for (unsigned i = 0; i < star->field_count; i++)
        if ((i < star->lead_count || (int)i == star->time_field) &&
            tv_value_compare(&record->row[TV_RECORD_FIELDS + i], &old->row[TV_RECORD_FIELDS + i]) !=
                0)
            return false;
    return true;
}

static bool is_in_calendar(const TvJudge *judge, TvValue key)
{
    unsigned count = 0;
    TV_EACH_ENTRY(day, judge->world->entries, judge->world->etl->calendar->number)
    {
        count += tv_value_is_identical(day->row[0], key);
    }
    return count == 1;
}

/* `kept` is the fact's row from before, where it is not to be resolved again. */
static bool judge_field(const TvJudge *judge, const TvFeed *feed, const TvEntry *record,
                        const TvEntry *row, const TvEntry *kept, unsigned position)
{
    const TvEtlField *field = &feed->star->fields[position];
    const TvValue *fields = record->row + TV_RECORD_FIELDS;
    bool is_reference = field->role == TV_ROLE_REFERENCE;
    TvValue right = !is_reference  ? fields[position]
                    : kept != NULL ? kept->row[field->column]
                                   : resolve(judge, feed, fields, position);
    const TvValue *found = &row->row[field->column];
    if (!tv_value_is_identical(right, *found) && tv_value_compare(&right, found) != 0)
        return tv_violate(judge->violation,
                          is_reference ? TV_PROPERTY_REFERENCES : TV_PROPERTY_MEASURES,
                          "the %s of fact %s of %s is %s, but should be %s",
                          feed->star->table->shape->columns[field->column].name,
                          tv_judge_show(judge, &record->key, 1), feed->name,
                          tv_judge_show(judge, found, 1), tv_judge_show(judge, &right, 1));
    return !is_reference || field->dimension != NULL || right.kind == TV_NULL ||
           is_in_calendar(judge, right) ||
           tv_violate(judge->violation, TV_PROPERTY_REFERENCES,
                      "dim_date does not have the day %s just once",
                      tv_judge_show(judge, &right, 1));
}

static unsigned count_past(TvEntries entries, const TvFeed *feed, TvValue key)
{
    unsigned count = 0;
    TV_EACH_ENTRY(past, entries, feed->star->history->number)
    {
        count += is_fact(past, feed, key);
    }
    return count;
}

static bool judge_history(const TvJudge *judge, const TvFeed *feed, const TvEntry *record,
                          const TvEntry *old)
{
    bool edited = tv_record_standing(old) >= TV_RECORD_LIVE &&
                  old->row[TV_RECORD_DIGEST].integer != record->row[TV_RECORD_DIGEST].integer;
    return feed->star->history == NULL ||
           count_past(judge->world->entries, feed, record->key) ==
               count_past(judge->before, feed, record->key) + edited ||
           tv_violate(judge->violation, TV_PROPERTY_STAY,
                      "the history of fact %s of %s does not have one row for each edit",
                      tv_judge_show(judge, &record->key, 1), feed->name);
}

static bool judge_loaded(const TvJudge *judge, const TvFeed *feed, const TvEntry *record)
{
    const TvStar *star = feed->star;
    const TvEntry *old = tv_entries_find(judge->before, record->store, record->key);
    bool was_loaded = tv_record_standing(old) >= TV_RECORD_LIVE;
    const TvEntry *row = find_fact(judge->world->entries, feed, record->key, NULL);
    if (row == NULL)
        return tv_violate(judge->violation, was_loaded ? TV_PROPERTY_STAY : TV_PROPERTY_ACCOUNTED,
                          "row %s of %s is neither in %s nor in quarantine",
                          tv_judge_show(judge, &record->key, 1), feed->name,
                          star->table->shape->name);
    if (find_fact(judge->world->entries, feed, record->key, row) != NULL)
        return tv_violate(judge->violation, TV_PROPERTY_UNIQUE, "row %s of %s was loaded twice",
                          tv_judge_show(judge, &record->key, 1), feed->name);
    bool is_gone = tv_record_standing(record) == TV_RECORD_GONE;
    if (is_gone != (row->row[star->ending.at[0]].kind != TV_NULL))
        return tv_violate(judge->violation, TV_PROPERTY_ACCOUNTED,
                          "row %s of %s is %s its source, but gone_at says otherwise",
                          tv_judge_show(judge, &record->key, 1), feed->name,
                          is_gone ? "gone from" : "in");
    const TvEntry *kept = was_loaded && has_same_links(star, record, old)
                              ? find_fact(judge->before, feed, record->key, NULL)
                              : NULL;
    for (unsigned i = 0; i < star->lead_count + star->attribute_count; i++)
        if (!judge_field(judge, feed, record, row, kept, i))
            return false;
    return judge_history(judge, feed, record, old);
}

static bool judge_feed(TvJudge *judge, const TvFeed *feed)
{
    unsigned ledger = tv_ledger(judge, feed);
    TvFeedRows valid = tv_judge_screen(judge, feed);
    TV_EACH_ENTRY(record, judge->before, ledger)
    {
        follow_old_key(judge, feed, record);
    }
    for (unsigned i = 0; i < valid.count; i++)
        follow_row(judge, feed, valid.rows[i]);
    if (!tv_judge_quarantine(judge, feed))
        return false;
    TV_EACH_ENTRY(record, judge->world->entries, ledger)
    {
        if (tv_record_standing(record) >= TV_RECORD_LIVE && !judge_loaded(judge, feed, record))
            return false;
    }
    TV_EACH_ENTRY(row, judge->world->entries, feed->star->table->number)
    {
        const TvValue *key = &row->row[TV_COLUMN_SOURCE_KEY];
        if (is_fact(row, feed, *key) &&
            tv_record_standing(tv_judge_record(judge, feed, *key)) < TV_RECORD_LIVE)
            return tv_violate(judge->violation, TV_PROPERTY_ACCOUNTED,
                              "row %s of %s should not be in %s", tv_judge_show(judge, key, 1),
                              feed->name, feed->star->table->shape->name);
    }
    return true;
}

bool tv_judge_fact(TvJudge *judge, const TvStar *star)
{
    for (unsigned i = 0; i < star->feeds->len; i++)
        if (!judge_feed(judge, star->feeds->pdata[i]))
            return false;
    return true;
}
