/* Load facts: inserts, updates and retires facts, and adds their days to the calendar. */
#include "model/calendar.h"
#include "warehouse/tasks.h"

typedef struct {
    TvEtlRun *run;
    const TvFeed *feed;
    const TvStar *star;
    TvStarCounts *counts;
    TvValue *row; /* of the fact's table */
    TvValue *gone_at;
    int64_t last_day; /* one that the calendar is known to have */
} Load;

static void add_day(Load *load, TvValue key)
{
    TvEtlState *state = load->run->state;
    TvValue known = tv_null();
    if (key.kind == TV_NULL || key.integer == load->last_day)
        return;
    load->last_day = key.integer;
    if (state->get(state, load->run->etl->days, key, &known) != TV_ROW_ABSENT)
        return;
    state->put(state, load->run->etl->days, key, &known);
    TvCivilDate date = {(int)(key.integer / 10000), (int)(key.integer / 100 % 100),
                        (int)(key.integer % 100)};
    TvValue day[] = {key,
                     tv_scalar(TV_DATE, tv_days_from_civil(date)),
                     tv_integer(date.day),
                     tv_integer(date.month),
                     tv_integer((date.month + 2) / 3),
                     tv_integer((date.month + 5) / 6),
                     tv_integer(date.year)};
    state->insert(state, load->run->etl->calendar, day);
}

static void retire(Load *load, TvValue key)
{
    TvEtlState *state = load->run->state;
    load->counts->retired++;
    if (load->star->spec->removes_deleted) {
        state->erase(state, load->star->table, load->row);
        state->remove(state, load->feed->snapshot, key);
        return;
    }
    *load->gone_at = tv_scalar(TV_TIMESTAMP, load->run->at);
    state->amend(state, load->star->table, load->row, &load->star->ending);
    TvValue known[1];
    state->get(state, load->feed->snapshot, key, known);
    TvSnapshotEntry entry = tv_snapshot_entry(known);
    entry.standing &= ~(unsigned)TV_STANDING_LIVE;
    tv_snapshot_put(load->run, load->feed, key, entry, tv_null());
}

static void update(Load *load, const TvValue *change)
{
    const TvStar *star = load->star;
    TvEtlState *state = load->run->state;
    if (star->history != NULL && tv_change_is(change, TV_STANDING_EDITED)) {
        *load->gone_at = tv_scalar(TV_TIMESTAMP, load->run->at);
        state->archive(state, star->table, load->row, star->history);
    }
    *load->gone_at = tv_null();
    bool same_links = tv_change_is(change, TV_STANDING_SAME_LINKS);
    state->amend(state, star->table, load->row,
                 same_links ? &star->overwritten : &star->all_values);
    load->counts->updated++;
}

static void write_fact(Load *load, const TvValue *change)
{
    const TvStar *star = load->star;
    const TvValue *fields = tv_change_fields(load->feed, change);
    bool is_gone = tv_change_is(change, TV_STANDING_VANISHED);
    memcpy(load->row + TV_COLUMN_SOURCE_KEY + 1, fields,
           (star->lead_count + star->attribute_count) * sizeof *fields);
    for (unsigned i = 0; i < star->lead_count && !tv_change_is(change, TV_STANDING_SAME_LINKS); i++)
        if (star->fields[i].dimension == NULL)
            add_day(load, fields[i]);
    if (tv_change_is(change, TV_STANDING_LOADED)) {
        update(load, change);
    } else {
        *load->gone_at = is_gone ? tv_scalar(TV_TIMESTAMP, load->run->at) : tv_null();
        load->run->state->insert(load->run->state, star->table, load->row);
        load->counts->inserted++;
    }
    TvSnapshotEntry entry = {(uint64_t)change[TV_CHANGE_DIGEST].integer,
                             (uint64_t)change[TV_CHANGE_LINKS].integer,
                             TV_STANDING_LOADED | (is_gone ? 0 : TV_STANDING_LIVE)};
    tv_snapshot_put(load->run, load->feed, change[TV_CHANGE_KEY], entry, tv_null());
    load->run->feeds[load->feed->number].loaded++;
}

bool tv_load_facts(TvEtlRun *run, const TvEtlStore *queue, TvBatch *changes,
                   GError **error G_GNUC_UNUSED)
{
    const TvFeed *feed = queue->feed;
    const TvStar *star = feed->star;
    TvValue *row = tv_etl_values(run, star->table->shape->column_count);
    Load load = {run, feed, star, &run->stars[star->number], row, &row[star->ending.at[0]]};
    row[TV_COLUMN_FEED] = tv_text(feed->name);
    for (size_t i = 0; i < changes->rows; i++) {
        const TvValue *change = tv_batch_row(changes, i);
        row[TV_COLUMN_SOURCE_KEY] = tv_source_key_text(run, change[TV_CHANGE_KEY]);
        if (tv_change_is_delete(change))
            retire(&load, change[TV_CHANGE_KEY]);
        else if (star->spec->on_change == TV_ON_CHANGE_QUARANTINE &&
                 tv_change_is(change, TV_STANDING_EDITED))
            tv_quarantine(run, feed, change, (TvRefusal){TV_REASON_EDITED, NULL, -1},
                          "it was changed after it had been loaded");
        else
            write_fact(&load, change);
    }
    return true;
}
