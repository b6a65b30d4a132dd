/* Resolve keys: turns a fact's references into surrogate keys. It goes a reference at a time over
 * the whole batch, so that the state can fetch ahead. */
#include "model/calendar.h"
#include "model/value_text.h"
#include "warehouse/entity.h"
#include "warehouse/tasks.h"

typedef struct {
    TvEtlRun *run;
    const TvFeed *feed;
    TvBatch *changes;
    TvValue *keys;  /* by row: what to look up next, or NULL */
    int64_t *times; /* by row: the last moment of the fact's date */
    bool *refused;
} Resolution;

static TvValue date_key(TvValue moment)
{
    TvCivilDate date =
        tv_civil_from_days(tv_floor_divide(tv_moment_micros(moment), TV_MICROS_A_DAY));
    return tv_integer(date.year * 10000 + date.month * 100 + date.day);
}

/* Notes the fact's date, and whether that and its references are those that it was loaded with. */
static int64_t compare_links(const Resolution *work, TvValue *change)
{
    const TvStar *star = work->feed->star;
    TvValue *fields = tv_change_fields(work->feed, change);
    TvValue date = star->time_field >= 0 ? fields[star->time_field] : tv_null();
    uint64_t links = work->feed->links + tv_row_digest(work->run, fields, star->lead_count);
    if (star->time_field >= (int)star->lead_count)
        links += tv_row_digest(work->run, &date, 1);
    links >>= 8;
    if (tv_change_is(change, TV_STANDING_LOADED) &&
        change[TV_CHANGE_LINKS].integer == (int64_t)links)
        change[TV_CHANGE_STANDING].integer |= TV_STANDING_SAME_LINKS;
    change[TV_CHANGE_LINKS].integer = (int64_t)links;
    if (date.kind == TV_NULL)
        return INT64_MAX;
    return tv_moment_micros(date) + (date.kind == TV_DATE ? TV_MICROS_A_DAY - 1 : 0);
}

static void refuse(const Resolution *work, size_t row, unsigned reference)
{
    const TvEtlField *field = &work->feed->star->fields[reference];
    const TvFeed *keys_of = work->feed->fields[reference].keys_of;
    const TvValue *change = tv_batch_row(work->changes, row);
    g_autofree char *shown =
        tv_values_describe(&tv_change_fields(work->feed, change)[reference], 1);
    tv_quarantine(work->run, work->feed, change,
                  (TvRefusal){TV_REASON_UNRESOLVED, field->name, (int)reference},
                  "unknown %s: no row of %s with the %s %s has been loaded", field->name,
                  keys_of != NULL ? keys_of->name : field->dimension->name,
                  keys_of != NULL ? "key" : "identity", shown);
    work->refused[row] = true;
    work->keys[row] = tv_null();
}

/* Replaces each key with one value of its row in `store`. */
static void look_up(const Resolution *work, unsigned reference, const TvEtlStore *store)
{
    TvEtlState *state = work->run->state;
    size_t last = store->shape->column_count - 1;
    state->expect(state, store, work->keys, 1, work->changes->rows);
    for (size_t i = 0; i < work->changes->rows; i++) {
        TvValue found[2];
        if (work->keys[i].kind == TV_NULL)
            continue;
        if (state->get(state, store, work->keys[i], found) && found[last].kind != TV_NULL)
            work->keys[i] = found[last];
        else
            refuse(work, i, reference);
    }
}

static TvValue surrogate_at(TvValue versions, int64_t time)
{
    size_t position = tv_version_count(versions) - 1;
    while (position > 0 && tv_version_at(versions, position).from > time)
        position--;
    return tv_integer(tv_version_at(versions, position).surrogate);
}

static TvValue *value_to_resolve(const Resolution *work, size_t row, unsigned reference)
{
    const TvValue *change = tv_batch_row(work->changes, row);
    TvValue *value = &tv_change_fields(work->feed, change)[reference];
    return value->kind == TV_NULL || work->refused[row] ||
                   tv_change_is(change, TV_STANDING_SAME_LINKS)
               ? NULL
               : value;
}

static void resolve_dimension(const Resolution *work, unsigned reference)
{
    const TvFeedField *given = &work->feed->fields[reference];
    for (size_t i = 0; i < work->changes->rows; i++) {
        const TvValue *value = value_to_resolve(work, i, reference);
        work->keys[i] = value == NULL ? tv_null()
                        : given->parts->len > 1 && value->kind == TV_TEXT
                            ? *value
                            : tv_source_key(work->run, value, NULL, 1);
    }
    if (given->keys_of != NULL)
        look_up(work, reference, given->keys_of->snapshot);
    look_up(work, reference, work->feed->star->fields[reference].dimension->versions);
    for (size_t i = 0; i < work->changes->rows; i++)
        if (work->keys[i].kind != TV_NULL)
            *value_to_resolve(work, i, reference) = surrogate_at(work->keys[i], work->times[i]);
}

static void resolve_date(const Resolution *work, unsigned reference)
{
    for (size_t i = 0; i < work->changes->rows; i++) {
        TvValue *value = value_to_resolve(work, i, reference);
        if (value != NULL)
            *value = date_key(*value);
    }
}

bool tv_resolve_keys(TvEtlRun *run, const TvEtlStore *queue, TvBatch *changes, GError **error)
{
    const TvFeed *feed = queue->feed;
    Resolution work = {run,
                       feed,
                       changes,
                       tv_arena_alloc(&run->arena, changes->rows * sizeof(TvValue)),
                       tv_arena_alloc(&run->arena, changes->rows * sizeof(int64_t)),
                       tv_arena_alloc(&run->arena, changes->rows)};
    for (size_t i = 0; i < changes->rows; i++) {
        TvValue *change = tv_batch_row(changes, i);
        work.times[i] = tv_change_is_delete(change) ? 0 : compare_links(&work, change);
        work.refused[i] = false;
    }
    for (unsigned i = 0; i < feed->star->lead_count; i++)
        (feed->star->fields[i].dimension != NULL ? resolve_dimension : resolve_date)(&work, i);
    TvBatch resolved = {changes->values, 0, changes->width};
    for (size_t i = 0; i < changes->rows; i++)
        if (!work.refused[i])
            tv_batch_keep(&resolved, tv_batch_row(changes, i));
    return resolved.rows == 0 || run->state->emit(run->state, feed->resolved, &resolved, error);
}
