/* Load dimension: picks each attribute's winner among the feeds, and applies it by its type. */
#include "model/key.h"
#include "model/value_text.h"
#include "warehouse/entity.h"
#include "warehouse/tasks.h"

enum { CHANGE_TYPES = 5 };

typedef struct {
    TvEtlRun *run;
    const TvStar *star;
    const TvEtlField *attributes;
    TvEntity entity;
    TvDated *winners;
    TvValue *row;     /* room for a row of the table, of its history, or of fields */
    TvValue versions; /* empty for a new entity */
    int64_t touched;  /* the time of the latest change to any of its rows */
} Load;

/* By type: when the attributes that differ took their new values, or TV_NEVER. */
typedef struct {
    int64_t changed[CHANGE_TYPES];
    bool filled[CHANGE_TYPES]; /* an attribute that is new to the project has its first value */
} Difference;

static const TvDated *offer(const Load *load, unsigned feed, unsigned attribute)
{
    const TvDated *given = &tv_entity_given(&load->entity, feed)[attribute];
    return load->entity.holders[feed].kind != TV_NULL && given->value.kind != TV_NULL ? given
                                                                                      : NULL;
}

static TvDated choose(const Load *load, unsigned attribute)
{
    TvColumns preferred = load->attributes[attribute].preferred;
    for (unsigned i = 0; i < preferred.count; i++)
        if (offer(load, preferred.at[i], attribute) != NULL)
            return *offer(load, preferred.at[i], attribute);
    TvDated winner = {tv_null(), TV_NEVER};
    for (unsigned feed = 0; feed < load->star->feeds->len; feed++) {
        const TvDated *given = offer(load, feed, attribute);
        if (given != NULL && given->since > winner.since)
            winner = *given;
    }
    return winner;
}

static bool fall_back(Load *load, unsigned attribute, GError **error)
{
    const TvEtlField *field = &load->attributes[attribute];
    TvValue *value = &load->winners[attribute].value;
    if (!tv_formula_eval(field->fallback, load->row, &load->run->arena, value, error))
        return tv_error_prefix(error, "cannot compute the default of \"%s\"", field->name);
    if (tv_value_convert(value, field->type.kind, &load->run->arena, value))
        return true;
    g_autofree char *shown = tv_values_describe(value, 1);
    return tv_fail_at(error, tv_formula_expr(field->fallback)->at,
                      "the default of \"%s\" is %s, which is not of type %s", field->name, shown,
                      tv_kind_name(field->type.kind));
}

static bool choose_winners(Load *load, GError **error)
{
    const TvStar *star = load->star;
    memcpy(load->row, load->entity.identity, star->lead_count * sizeof(TvValue));
    for (unsigned i = 0; i < star->attribute_count; i++) {
        load->winners[i] = choose(load, i);
        load->row[star->lead_count + i] = load->winners[i].value;
    }
    load->row[star->time_field] = tv_null();
    for (unsigned i = 0; i < star->attribute_count; i++)
        if (load->winners[i].value.kind == TV_NULL && load->attributes[i].fallback != NULL &&
            !fall_back(load, i, error))
            return false;
    return true;
}

/* A value that is no newer than the one shown has won because that one went away. */
static Difference compare(Load *load)
{
    Difference difference = {{TV_NEVER, TV_NEVER, TV_NEVER, TV_NEVER, TV_NEVER}};
    for (unsigned i = 0; i < load->star->attribute_count; i++) {
        TvDated *winner = &load->winners[i];
        const TvDated *shown = &load->entity.shown[i];
        unsigned type = load->attributes[i].change_type;
        if (winner->since <= shown->since)
            winner->since = load->touched;
        if (shown->since == TV_NEVER && load->versions.length > 0)
            difference.filled[type] |= winner->value.kind != TV_NULL;
        else if (shown->since == TV_NEVER || tv_value_compare(&winner->value, &shown->value) != 0)
            difference.changed[type] = MAX(difference.changed[type], winner->since);
    }
    return difference;
}

/* A change that is not dated after `start` takes effect with the load, and never before `start`. */
static int64_t after(const Load *load, int64_t time, int64_t start)
{
    return time > start ? time : MAX(start, load->run->at);
}

static TvVersion last_version(const Load *load)
{
    return tv_version_at(load->versions, tv_version_count(load->versions) - 1);
}

/* Returns the time at which the past values end. */
static int64_t record_history(Load *load, int64_t time)
{
    const TvStar *star = load->star;
    int64_t from = TV_NEVER;
    load->row[0] = tv_integer(last_version(load).surrogate);
    TvValue *next = mempcpy(load->row + 1, load->entity.identity, star->lead_count * sizeof *next);
    for (unsigned i = 0; i < star->attribute_count; i++) {
        if (load->attributes[i].change_type != 4)
            continue;
        *next++ = load->entity.shown[i].value;
        from = MAX(from, load->entity.shown[i].since);
    }
    next[0] = tv_scalar(TV_TIMESTAMP, from);
    next[1] = tv_scalar(TV_TIMESTAMP, after(load, time, from));
    load->run->state->insert(load->run->state, star->history, load->row);
    return next[1].integer;
}

static void show_winners(Load *load, const Difference *difference)
{
    for (unsigned i = 0; i < load->star->attribute_count; i++) {
        TvDated *shown = &load->entity.shown[i];
        TvDated winner = load->winners[i];
        if (shown->since != TV_NEVER && tv_value_compare(&winner.value, &shown->value) == 0)
            continue;
        if (load->attributes[i].change_type == 4 && difference->changed[4] != TV_NEVER)
            winner.since = difference->changed[4];
        load->entity.previous[i] = shown->value;
        *shown = winner;
    }
}

static void fill_row(Load *load)
{
    const TvStar *star = load->star;
    memcpy(load->row + 1, load->entity.identity, star->lead_count * sizeof(TvValue));
    for (unsigned i = 0; i < star->attribute_count; i++) {
        load->row[load->attributes[i].column] = load->entity.shown[i].value;
        if (load->attributes[i].change_type == 3)
            load->row[load->attributes[i].previous_column] = load->entity.previous[i];
    }
}

static void amend(Load *load, TvVersion version, const TvColumns *columns)
{
    load->row[0] = tv_integer(version.surrogate);
    load->run->state->amend(load->run->state, load->star->table, load->row, columns);
}

/* Returns the time at which it ends. */
static int64_t close_version(Load *load, int64_t time)
{
    time = after(load, time, last_version(load).from);
    if (load->star->is_versioned) {
        load->row[load->star->ending.at[0]] = tv_scalar(TV_TIMESTAMP, time);
        load->row[load->star->ending.at[1]] = tv_boolean(false);
        amend(load, last_version(load), &load->star->ending);
    }
    return time;
}

static void open_version(Load *load, int64_t time)
{
    const TvStar *star = load->star;
    TvEtlState *state = load->run->state;
    TvValue last = tv_integer(0);
    state->get(state, star->counter, tv_integer(0), &last);
    load->row[0] = tv_integer(last.integer + 1);
    state->put(state, star->counter, tv_integer(0), load->row);
    if (star->is_versioned) {
        load->row[star->ending.at[0] - 1] = tv_scalar(TV_TIMESTAMP, time);
        load->row[star->ending.at[0]] = tv_null();
        load->row[star->ending.at[1]] = tv_boolean(true);
    }
    state->insert(state, star->table, load->row);
    TvBuffer *list = &load->run->buffer;
    list->length = 0;
    tv_buffer_append(list, load->versions.bytes, load->versions.length);
    tv_buffer_append(list, &(TvVersion){load->row[0].integer, time}, sizeof(TvVersion));
    state->put(state, star->versions, load->entity.key,
               (TvValue[]){tv_bytes(TV_BINARY, list->data, list->length)});
}

/* Returns whether any row was written. */
static bool update_rows(Load *load, const Difference *difference)
{
    bool overwrites = false;
    for (unsigned type = 1; type < CHANGE_TYPES; type++)
        overwrites |=
            type != 2 && (difference->changed[type] != TV_NEVER || difference->filled[type]);
    for (size_t i = 0; overwrites && i < tv_version_count(load->versions); i++)
        amend(load, tv_version_at(load->versions, i), &load->star->overwritten);
    int64_t ended = load->entity.ended;
    int64_t time = difference->changed[2];
    if (load->star->is_versioned && ended != TV_NEVER)
        open_version(load, after(load, load->touched, ended));
    else if (time != TV_NEVER)
        open_version(load, close_version(load, time));
    else if (difference->filled[2])
        amend(load, last_version(load), &load->star->all_values);
    else
        return overwrites;
    return true;
}

static bool apply(Load *load, GError **error)
{
    if (!choose_winners(load, error))
        return false;
    TvStarCounts *counts = &load->run->stars[load->star->number];
    bool is_new = load->versions.length == 0;
    Difference difference = compare(load);
    if (!is_new && difference.changed[4] != TV_NEVER)
        difference.changed[4] = record_history(load, difference.changed[4]);
    show_winners(load, &difference);
    fill_row(load);
    if (is_new)
        open_version(load, load->star->is_versioned ? difference.changed[2] : load->touched);
    counts->inserted += is_new;
    counts->updated += !is_new && update_rows(load, &difference);
    load->entity.ended = TV_NEVER;
    return true;
}

/* Forgets what feeds said that hold it no more, and returns whether any does. */
static bool is_held(Load *load)
{
    bool held = false;
    for (unsigned feed = 0; feed < load->star->feeds->len; feed++) {
        bool holds = load->entity.holders[feed].kind != TV_NULL;
        for (unsigned i = 0; !holds && i < load->star->attribute_count; i++)
            tv_entity_given(&load->entity, feed)[i] = (TvDated){tv_null(), TV_NEVER};
        held |= holds;
    }
    return held;
}

static bool load_entity(Load *load, TvValue identity, GError **error)
{
    tv_entity_read(load->run, &load->entity, identity);
    load->versions = tv_null();
    load->run->state->get(load->run->state, load->star->versions, identity, &load->versions);
    if (is_held(load)) {
        if (!apply(load, error))
            return false;
    } else if (load->entity.ended == TV_NEVER) {
        load->entity.ended = close_version(load, load->touched);
        load->run->stars[load->star->number].retired++;
    }
    tv_entity_save(load->run, &load->entity);
    return true;
}

bool tv_load_dimension(TvEtlRun *run, const TvEtlStore *queue, TvBatch *entities, GError **error)
{
    const TvStar *star = queue->star;
    Load load = {run,
                 star,
                 star->fields + star->lead_count,
                 tv_entity_new(run, star),
                 tv_arena_alloc(&run->arena, star->attribute_count * sizeof(TvDated)),
                 tv_etl_values(run, star->table->shape->column_count + 2)};
    run->state->expect(run->state, star->entities, entities->values, entities->width,
                       entities->rows);
    run->state->expect(run->state, star->versions, entities->values, entities->width,
                       entities->rows);
    for (size_t i = 0; i < entities->rows; i++) {
        load.touched = tv_batch_row(entities, i)[1].integer;
        if (!load_entity(&load, tv_batch_row(entities, i)[0], error))
            return false;
    }
    return true;
}
