/* What a load must have done to a dimension. */
#include "check/judge.h"
#include "model/key.h"
#include "model/value_text.h"

/* A type 2 table ends with valid_from, valid_to and is_current. */
static const TvValue *interval_of(const TvStar *star, const TvEntry *row)
{
    return row->row + star->ending.at[0] - 1;
}

static bool is_current(const TvStar *star, const TvEntry *row)
{
    return !star->is_versioned || interval_of(star, row)[1].kind == TV_NULL;
}

static bool equal(const TvValue *left, const TvValue *right)
{
    return tv_value_is_identical(*left, *right) || tv_value_compare(left, right) == 0;
}

static const TvEntry *find_live(TvEntries entries, unsigned ledger, TvValue identity)
{
    TV_EACH_ENTRY(record, entries, ledger)
    {
        if (tv_record_standing(record) == TV_RECORD_LIVE &&
            tv_value_is_identical(record->row[TV_RECORD_IDENTITY], identity))
            return record;
    }
    return NULL;
}

static const TvValue *times_of(const TvStar *star, const TvEntry *record)
{
    return record->row + TV_RECORD_FIELDS + star->field_count;
}

static int64_t time_of(const TvJudge *judge, const TvStar *star, const TvReading *row)
{
    TvValue time = row->fields[star->time_field];
    return time.kind == TV_NULL ? judge->run->at : tv_moment_micros(time);
}

/* A value that the feed already gave for this entity keeps its time. */
static void take(const TvJudge *judge, const TvFeed *feed, const TvReading *row)
{
    const TvStar *star = feed->star;
    const TvEntry *old = find_live(judge->before, tv_ledger(judge, feed), row->identity);
    TvValue *record = tv_judge_new_record(judge, feed, row, TV_RECORD_LIVE);
    TvValue *times = record + TV_RECORD_FIELDS + star->field_count;
    for (unsigned i = star->lead_count; i < star->lead_count + star->attribute_count; i++)
        times[i] = old != NULL && equal(&old->row[TV_RECORD_FIELDS + i], &row->fields[i])
                       ? times_of(star, old)[i]
                       : tv_integer(time_of(judge, star, row));
    tv_judge_write(judge, feed, row->key, record);
}

/* Such an edit may be loaded or quarantined, so long as the intervals stay in order. */
static bool is_backdated(const TvJudge *judge, const TvStar *star, const TvEntry *record,
                         const TvReading *row)
{
    for (unsigned i = 0; i < star->field_count; i++)
        if (star->fields[i].change_type == 2 &&
            time_of(judge, star, row) < times_of(star, record)[i].integer)
            return true;
    return false;
}

/* Returns whether the row has to claim its identity. */
static bool follow_edit(TvJudge *judge, const TvFeed *feed, const TvReading *row)
{
    const TvEntry *record = tv_judge_record(judge, feed, row->key);
    if (tv_record_standing(record) != TV_RECORD_LIVE)
        return true;
    if (!tv_value_is_identical(record->row[TV_RECORD_IDENTITY], row->identity)) {
        tv_judge_amend(judge, record, TV_RECORD_STANDING, tv_integer(TV_RECORD_GONE));
        return true;
    }
    if (record->row[TV_RECORD_DIGEST].integer == row->digest.integer)
        return false;
    if (is_backdated(judge, feed->star, record, row) && tv_judge_surplus(judge, feed, row->key) > 0)
        g_array_append_val(judge->held, row->key);
    else
        take(judge, feed, row);
    return false;
}

static bool is_outranked(const TvFeed *feed, const TvReading *row, TvFeedRows claims)
{
    TvColumns key = feed->row->key;
    for (unsigned i = 0; i < claims.count; i++) {
        int order = 0;
        for (unsigned j = 0; order == 0 && j < key.count; j++)
            order = tv_value_compare(&claims.rows[i]->row[key.at[j]], &row->row[key.at[j]]);
        if (order < 0 && tv_value_is_identical(claims.rows[i]->identity, row->identity))
            return true;
    }
    return false;
}

static bool follow_feed(TvJudge *judge, const TvFeed *feed)
{
    unsigned ledger = tv_ledger(judge, feed);
    TvFeedRows valid = tv_judge_screen(judge, feed);
    TvFeedRows claims = {valid.rows, 0};
    for (unsigned i = 0; i < valid.count; i++)
        if (follow_edit(judge, feed, valid.rows[i]))
            claims.rows[claims.count++] = valid.rows[i];
    TV_EACH_ENTRY(record, judge->before, ledger)
    {
        if (tv_record_standing(record) == TV_RECORD_LIVE &&
            !tv_judge_has_key(judge, feed, record->key))
            tv_judge_amend(judge, record, TV_RECORD_STANDING, tv_integer(TV_RECORD_GONE));
    }
    for (unsigned i = 0; i < claims.count; i++) {
        const TvReading *row = claims.rows[i];
        if (!is_outranked(feed, row, claims) &&
            find_live(judge->world->entries, ledger, row->identity) == NULL) {
            take(judge, feed, row);
            continue;
        }
        g_array_append_val(judge->held, row->key);
        const TvEntry *record = tv_judge_record(judge, feed, row->key);
        if (record != NULL)
            tv_judge_amend(judge, record, TV_RECORD_IDENTITY, row->identity);
    }
    return tv_judge_quarantine(judge, feed);
}

/* `holders` has each feed's record of the entity, or NULL. */
static TvValue choose(const TvStar *star, const TvEntry *const *holders, unsigned field)
{
    TvColumns preferred = star->fields[field].preferred;
    const TvEntry *winner = NULL;
    for (unsigned i = 0; i < preferred.count + star->feeds->len; i++) {
        const TvEntry *holder =
            holders[i < preferred.count ? preferred.at[i] : i - preferred.count];
        if (holder == NULL || holder->row[TV_RECORD_FIELDS + field].kind == TV_NULL)
            continue;
        if (winner == NULL ||
            times_of(star, holder)[field].integer > times_of(star, winner)[field].integer)
            winner = holder;
        if (i < preferred.count)
            break;
    }
    return winner != NULL ? winner->row[TV_RECORD_FIELDS + field] : tv_null();
}

static bool judge_values(const TvJudge *judge, const TvStar *star, const TvEntry *const *holders,
                         const TvEntry *row)
{
    TvArena *arena = &judge->run->arena;
    TvValue *fields = tv_arena_alloc(arena, star->field_count * sizeof *fields);
    for (unsigned i = 0; i < star->field_count; i++)
        fields[i] = star->fields[i].role == TV_ROLE_TIME ? tv_null() : choose(star, holders, i);
    for (unsigned i = star->lead_count; i < star->lead_count + star->attribute_count; i++) {
        const TvEtlField *field = &star->fields[i];
        TvValue right = fields[i];
        if (right.kind == TV_NULL && field->fallback != NULL &&
            tv_formula_eval(field->fallback, fields, arena, &right, NULL))
            tv_value_convert(&right, field->type.kind, arena, &right);
        if (!equal(&right, &row->row[field->column]))
            return tv_violate(
                judge->violation, TV_PROPERTY_WINNERS, "the %s of %s %s is %s, but should be %s",
                field->name, star->name, tv_judge_show(judge, fields, star->lead_count),
                tv_judge_show(judge, &row->row[field->column], 1), tv_judge_show(judge, &right, 1));
    }
    return true;
}

static const TvEntry *find_row(TvEntries entries, const TvStar *star, TvValue surrogate)
{
    TV_EACH_ENTRY(row, entries, star->table->number)
    {
        if (tv_value_is_identical(row->row[0], surrogate))
            return row;
    }
    return NULL;
}

/* A current row is that of a live entity, unless it is one that stays from before. */
static bool judge_current(const TvJudge *judge, const TvStar *star, const TvEntry *row)
{
    TvValue identity = tv_reading_key(judge->run, row->row + 1, NULL, star->lead_count);
    const TvEntry **holders =
        tv_arena_alloc(&judge->run->arena, star->feeds->len * sizeof(TvEntry *));
    bool is_held = false;
    for (unsigned i = 0; i < star->feeds->len; i++) {
        holders[i] =
            find_live(judge->world->entries, tv_ledger(judge, star->feeds->pdata[i]), identity);
        is_held |= holders[i] != NULL;
    }
    if (is_held)
        return judge_values(judge, star, holders, row);
    return (!star->is_versioned && find_row(judge->before, star, row->row[0]) != NULL) ||
           tv_violate(judge->violation, TV_PROPERTY_ACCOUNTED,
                      "%s %s is current, but no feed has it", star->name,
                      tv_judge_show(judge, &identity, 1));
}

static bool is_shown(const TvJudge *judge, const TvStar *star, TvValue identity)
{
    TV_EACH_ENTRY(row, judge->world->entries, star->table->number)
    {
        if (is_current(star, row) && tv_judge_is_entity(judge, star, row->row, identity))
            return true;
    }
    return false;
}

static bool judge_loaded(const TvJudge *judge, const TvFeed *feed)
{
    TV_EACH_ENTRY(record, judge->world->entries, tv_ledger(judge, feed))
    {
        if (tv_record_standing(record) == TV_RECORD_LIVE &&
            !is_shown(judge, feed->star, record->row[TV_RECORD_IDENTITY]))
            return tv_violate(judge->violation, TV_PROPERTY_ACCOUNTED,
                              "row %s of %s is neither in %s nor in quarantine",
                              tv_judge_show(judge, &record->key, 1), feed->name,
                              feed->star->table->shape->name);
    }
    return true;
}

static bool is_same_entity(const TvStar *star, const TvEntry *left, const TvEntry *right)
{
    for (unsigned i = 1; i <= star->lead_count; i++)
        if (!equal(&left->row[i], &right->row[i]))
            return false;
    return true;
}

static bool ends_by(const TvValue *interval, const TvValue *other)
{
    return interval[1].kind != TV_NULL && interval[1].integer <= other[0].integer;
}

static bool judge_pair(const TvJudge *judge, const TvStar *star, const TvEntry *row,
                       const TvEntry *other)
{
    const char *table = star->table->shape->name;
    if (tv_value_is_identical(row->row[0], other->row[0]))
        return tv_violate(judge->violation, TV_PROPERTY_UNIQUE, "two rows of %s have the key %s",
                          table, tv_judge_show(judge, row->row, 1));
    if (!is_same_entity(star, row, other))
        return true;
    if (!star->is_versioned)
        return tv_violate(judge->violation, TV_PROPERTY_UNIQUE,
                          "two rows of %s have the identity %s", table,
                          tv_judge_show(judge, row->row + 1, star->lead_count));
    return ends_by(interval_of(star, row), interval_of(star, other)) ||
           ends_by(interval_of(star, other), interval_of(star, row)) ||
           tv_violate(judge->violation, TV_PROPERTY_INTERVALS, "two versions of %s %s overlap",
                      star->name, tv_judge_show(judge, row->row + 1, star->lead_count));
}

static bool judge_row(const TvJudge *judge, const TvStar *star, const TvEntry *row)
{
    if (star->is_versioned) {
        const TvValue *interval = interval_of(star, row);
        if (interval[0].kind == TV_NULL || tv_value_is_true(interval[2]) != is_current(star, row) ||
            (!is_current(star, row) && interval[1].integer < interval[0].integer))
            return tv_violate(judge->violation, TV_PROPERTY_INTERVALS,
                              "version %s of %s has (valid_from, valid_to, is_current) = %s",
                              tv_judge_show(judge, row->row, 1), star->name,
                              tv_judge_show(judge, interval, 3));
    }
    for (const TvEntry *other = row;
         (other = tv_entries_next(judge->world->entries, row->store, other)) != NULL;)
        if (!judge_pair(judge, star, row, other))
            return false;
    return !is_current(star, row) || judge_current(judge, star, row);
}

static bool is_in_history(const TvJudge *judge, const TvStar *star, const TvEntry *old,
                          const TvEtlField *field)
{
    int column = tv_table_find_column(star->history->shape, field->name, NULL);
    TV_EACH_ENTRY(past, judge->world->entries, star->history->number)
    {
        if (is_same_entity(star, past, old) && equal(&past->row[column], &old->row[field->column]))
            return true;
    }
    return false;
}

static bool remembers(const TvJudge *judge, const TvStar *star, const TvEntry *old,
                      const TvEntry *row, const TvEtlField *field)
{
    if (field->column < 0 || field->change_type == 1)
        return true;
    const TvValue *was = &old->row[field->column];
    if (equal(was, &row->row[field->column]))
        return field->change_type != 3 ||
               equal(&old->row[field->previous_column], &row->row[field->previous_column]);
    if (field->change_type == 3)
        return equal(was, &row->row[field->previous_column]);
    return field->change_type == 4 && is_in_history(judge, star, old, field);
}

static bool judge_old_row(const TvJudge *judge, const TvStar *star, const TvEntry *old)
{
    const char *table = star->table->shape->name;
    const TvEntry *row = find_row(judge->world->entries, star, old->row[0]);
    if (row == NULL)
        return tv_violate(judge->violation, TV_PROPERTY_STAY, "row %s of %s is gone",
                          tv_judge_show(judge, old->row, 1), table);
    for (const TvEtlField *field = star->fields; field < star->fields + star->field_count; field++)
        if (row->row != old->row && !remembers(judge, star, old, row, field))
            return tv_violate(judge->violation, TV_PROPERTY_STAY, "row %s of %s lost its %s, %s",
                              tv_judge_show(judge, old->row, 1), table, field->name,
                              tv_judge_show(judge, &old->row[field->column], 1));
    for (unsigned i = 0; star->is_versioned && i < (is_current(star, old) ? 1U : 2U); i++)
        if (!equal(&interval_of(star, old)[i], &interval_of(star, row)[i]))
            return tv_violate(judge->violation, TV_PROPERTY_STAY,
                              "the interval of row %s of %s was moved",
                              tv_judge_show(judge, old->row, 1), table);
    return true;
}

bool tv_judge_dimension(TvJudge *judge, const TvStar *star)
{
    for (unsigned i = 0; i < star->feeds->len; i++)
        if (!follow_feed(judge, star->feeds->pdata[i]))
            return false;
    TV_EACH_ENTRY(old, judge->before, star->table->number)
    {
        if (!judge_old_row(judge, star, old))
            return false;
    }
    TV_EACH_ENTRY(row, judge->world->entries, star->table->number)
    {
        if (!judge_row(judge, star, row))
            return false;
    }
    for (unsigned i = 0; i < star->feeds->len; i++)
        if (!judge_loaded(judge, star->feeds->pdata[i]))
            return false;
    return true;
}
