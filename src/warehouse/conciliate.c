/* Conciliate: maps each source key to the entity of its identity. In each feed one key holds an
 * entity. Every key is released before any is claimed, so that rows may swap identities. */
#include "model/key.h"
#include "warehouse/entity.h"
#include "warehouse/tasks.h"

typedef struct {
    TvEtlRun *run;
    const TvFeed *feed;
    TvEntity entity;
    TvValue *rival; /* room for a change */
} Conciliation;

static Conciliation start(TvEtlRun *run, const TvFeed *feed)
{
    return (Conciliation){run, feed, tv_entity_new(run, feed->star),
                          tv_etl_values(run, feed->claims->shape->column_count)};
}

static int64_t time_of(const Conciliation *work, const TvValue *change)
{
    TvValue time = tv_change_fields(work->feed, change)[work->feed->star->time_field];
    return time.kind == TV_NULL ? work->run->at : tv_moment_micros(time);
}

static void save(Conciliation *work, int64_t time)
{
    TvEtlState *state = work->run->state;
    const TvEtlStore *touched = work->feed->star->touched;
    TvValue latest = tv_integer(time);
    state->get(state, touched, work->entity.key, &latest);
    latest.integer = MAX(latest.integer, time);
    state->put(state, touched, work->entity.key, &latest);
    tv_entity_save(work->run, &work->entity);
}

/* The feed's values stay until the dimension is loaded, so a re-keyed row keeps their times. */
static void release(Conciliation *work, const TvValue *change, TvValue *known)
{
    TvValue identity = tv_value_copy(known[1], &work->run->arena);
    tv_entity_read(work->run, &work->entity, identity);
    work->entity.holders[work->feed->position] = tv_null();
    save(work, time_of(work, change));
    TvSnapshotEntry entry = tv_snapshot_entry(known);
    entry.standing &= ~(unsigned)TV_STANDING_LIVE;
    tv_snapshot_put(work->run, work->feed, change[TV_CHANGE_KEY], entry, identity);
}

/* Gives the entity that was read the change's values. */
static void accept(Conciliation *work, const TvValue *change)
{
    const TvStar *star = work->feed->star;
    const TvValue *fields = tv_change_fields(work->feed, change);
    TvEntity *entity = &work->entity;
    TvDated *given = tv_entity_given(entity, work->feed->position);
    int64_t time = time_of(work, change);
    memcpy(entity->identity, fields, star->lead_count * sizeof *fields);
    entity->holders[work->feed->position] = change[TV_CHANGE_KEY];
    for (unsigned i = 0; i < star->attribute_count; i++) {
        const TvValue *value = &fields[star->lead_count + i];
        if (given[i].since == TV_NEVER || tv_value_compare(&given[i].value, value) != 0)
            given[i] = (TvDated){*value, time};
    }
    save(work, time);
    TvSnapshotEntry entry = {.digest = (uint64_t)change[TV_CHANGE_DIGEST].integer,
                             .standing = TV_STANDING_LOADED | TV_STANDING_LIVE};
    tv_snapshot_put(work->run, work->feed, change[TV_CHANGE_KEY], entry, entity->key);
    work->run->feeds[work->feed->number].loaded++;
}

/* Whether the row would start a version at a time before its own last change. */
static bool is_backdated(const Conciliation *work, const TvValue *change)
{
    const TvStar *star = work->feed->star;
    const TvValue *fields = tv_change_fields(work->feed, change);
    const TvDated *given = tv_entity_given(&work->entity, work->feed->position);
    if (fields[star->time_field].kind == TV_NULL || !tv_change_is(change, TV_STANDING_EDITED))
        return false;
    int64_t latest = TV_NEVER;
    bool differs = false;
    for (unsigned i = 0; i < star->attribute_count; i++) {
        if (star->fields[star->lead_count + i].change_type != 2 || given[i].since == TV_NEVER)
            continue;
        latest = MAX(latest, given[i].since);
        differs |= tv_value_compare(&given[i].value, &fields[star->lead_count + i]) != 0;
    }
    return differs && time_of(work, change) < latest;
}

static void update(Conciliation *work, const TvValue *change, TvValue identity)
{
    tv_entity_read(work->run, &work->entity, identity);
    if (is_backdated(work, change))
        tv_quarantine(work->run, work->feed, change,
                      (TvRefusal){TV_REASON_BACKDATED, NULL, work->feed->star->time_field},
                      "the change is dated before the row's current version");
    else
        accept(work, change);
}

/* A key that was loaded before goes on resolving, to the entity that its row now names. */
static void refuse(Conciliation *work, const TvValue *change, TvValue identity)
{
    tv_quarantine(work->run, work->feed, change, (TvRefusal){TV_REASON_SAME_IDENTITY, NULL, 0},
                  "duplicate identity: another row of this feed has the same %s",
                  work->feed->star->fields[0].name);
    TvValue known[2];
    if (tv_change_is(change, TV_STANDING_LOADED) &&
        work->run->state->get(work->run->state, work->feed->snapshot, change[TV_CHANGE_KEY], known))
        tv_snapshot_put(work->run, work->feed, change[TV_CHANGE_KEY], tv_snapshot_entry(known),
                        identity);
}

static bool has_lower_key(const TvFeed *feed, const TvValue *change, const TvValue *rival)
{
    int order = 0;
    for (unsigned i = 0; order == 0 && i < feed->row->key.count; i++) {
        unsigned slot = TV_CHANGE_ROW + feed->row->key.at[i];
        order = tv_value_compare(&change[slot], &rival[slot]);
    }
    return order < 0;
}

static void claim(Conciliation *work, const TvValue *change, TvValue identity)
{
    TvEtlState *state = work->run->state;
    if (state->get(state, work->feed->claims, identity, work->rival) != TV_ROW_ABSENT) {
        bool wins = has_lower_key(work->feed, change, work->rival);
        refuse(work, wins ? work->rival : change, identity);
        if (!wins)
            return;
    }
    state->put(state, work->feed->claims, identity, change);
}

static void conciliate(Conciliation *work, const TvValue *change, TvValue identity)
{
    const TvFeed *feed = work->feed;
    if (tv_change_is(change, TV_STANDING_LIVE)) {
        TvValue known[2];
        work->run->state->get(work->run->state, feed->snapshot, change[TV_CHANGE_KEY], known);
        if (tv_value_compare(&known[1], &identity) == 0) {
            update(work, change, identity);
            return;
        }
        release(work, change, known);
    }
    if (!tv_change_is_delete(change))
        claim(work, change, identity);
}

bool tv_conciliate(TvEtlRun *run, const TvEtlStore *queue, TvBatch *changes,
                   GError **error G_GNUC_UNUSED)
{
    const TvFeed *feed = queue->feed;
    Conciliation work = start(run, feed);
    TvValue *identities = tv_etl_values(run, changes->rows);
    bool has_edits = false;
    for (size_t i = 0; i < changes->rows; i++) {
        const TvValue *change = tv_batch_row(changes, i);
        has_edits |= tv_change_is(change, TV_STANDING_LIVE);
        if (!tv_change_is_delete(change))
            identities[i] =
                tv_source_key(run, tv_change_fields(feed, change), NULL, feed->star->lead_count);
    }
    run->state->expect(run->state, has_edits ? feed->star->entities : feed->claims, identities, 1,
                       changes->rows);
    for (size_t i = 0; i < changes->rows; i++)
        conciliate(&work, tv_batch_row(changes, i), identities[i]);
    return true;
}

static bool grant(void *data, TvBatch *claims, GError **error G_GNUC_UNUSED)
{
    Conciliation *work = data;
    TvEtlState *state = work->run->state;
    const TvFeed *feed = work->feed;
    state->expect(state, feed->star->entities, claims->values, claims->width, claims->rows);
    state->expect(state, feed->star->touched, claims->values, claims->width, claims->rows);
    state->expect(state, feed->snapshot, claims->values + 1 + TV_CHANGE_KEY, claims->width,
                  claims->rows);
    for (size_t i = 0; i < claims->rows; i++) {
        const TvValue *identity = tv_batch_row(claims, i);
        tv_entity_read(work->run, &work->entity, *identity);
        if (work->entity.holders[feed->position].kind != TV_NULL)
            refuse(work, identity + 1, *identity);
        else
            accept(work, identity + 1);
    }
    return true;
}

static bool emit_entities(void *data, TvBatch *touched, GError **error)
{
    const Conciliation *work = data;
    return work->run->state->emit(work->run->state, work->feed->star->changed, touched, error);
}

bool tv_conciliate_finish(TvEtlRun *run, const TvEtlTask *task, GError **error)
{
    Conciliation work = {0};
    for (unsigned i = 0; i < task->star->feeds->len; i++) {
        work = start(run, task->star->feeds->pdata[i]);
        if (!tv_etl_walk_batches(run, work.feed->claims, grant, &work, error) ||
            !tv_quarantine_release(run, work.feed, error))
            return false;
    }
    return tv_etl_walk_batches(run, task->star->touched, emit_entities, &work, error);
}
