/* Most of an entity's times are equal, and most feeds say what is shown. So a time is stored as its
 * distance from the first, and a feed's value only where it differs, which the time's low bit says.
 * Like columns stand side by side, since a record stores a run of equal values only once. */
#include "warehouse/entity.h"

#include "model/value_text.h"
#include "warehouse/tasks.h"

enum { BASE, ENDED, IDENTITY };

static void add(TvTable *shape, const char *role, const char *feed, const char *field)
{
    g_autofree char *name = g_strjoin("/", role, feed, field, NULL);
    tv_table_add_column(shape, name, (TvType){TV_NULL});
}

static void add_each(TvTable *shape, const TvStar *star, const char *role, const char *feed)
{
    for (unsigned i = 0; i < star->attribute_count; i++) {
        const char *name = star->fields[star->lead_count + i].name;
        add(shape, role, feed != NULL ? feed : name, feed != NULL ? name : NULL);
    }
}

void tv_entity_add_columns(const TvStar *star, TvTable *shape)
{
    const TvEtlField *attributes = star->fields + star->lead_count;
    add(shape, "base", NULL, NULL);
    add(shape, "ended", NULL, NULL);
    for (unsigned i = 0; i < star->lead_count; i++)
        add(shape, "identity", star->fields[i].name, NULL);
    for (unsigned i = 0; i < star->attribute_count; i++)
        if (attributes[i].change_type == 3)
            add(shape, "previous", attributes[i].name, NULL);
    add_each(shape, star, "shown", NULL);
    add_each(shape, star, "since", NULL);
    for (unsigned i = 0; i < star->feeds->len; i++) {
        const char *feed = ((TvFeed *)star->feeds->pdata[i])->name;
        add(shape, "holder", feed, NULL);
        add_each(shape, star, "given", feed);
        add_each(shape, star, "since", feed);
    }
}

TvEntity tv_entity_new(TvEtlRun *run, const TvStar *star)
{
    size_t dated = star->attribute_count * sizeof(TvDated);
    return (TvEntity){.star = star,
                      .identity = tv_etl_values(run, star->lead_count),
                      .shown = tv_arena_alloc(&run->arena, dated),
                      .previous = tv_etl_values(run, star->attribute_count),
                      .holders = tv_etl_values(run, star->feeds->len),
                      .given = tv_arena_alloc(&run->arena, dated * star->feeds->len),
                      .row = tv_etl_values(run, star->entities->shape->column_count)};
}

static int64_t read_time(TvValue stored, int64_t base)
{
    return stored.kind == TV_NULL ? TV_NEVER : base + (stored.integer >> 1);
}

static TvValue stored_time(int64_t time, int64_t base, bool differs)
{
    return time == TV_NEVER ? tv_null() : tv_integer((time - base) * 2 + differs);
}

/* What was stored before its field was widened to text. */
static inline TvValue widen(TvEtlRun *run, const TvEtlField *field, TvValue value)
{
    if (G_UNLIKELY(value.kind == TV_INTEGER && field->type.kind == TV_TEXT))
        tv_value_convert(&value, TV_TEXT, &run->arena, &value);
    return value;
}

void tv_entity_read(TvEtlRun *run, TvEntity *entity, TvValue key)
{
    const TvStar *star = entity->star;
    if (run->state->get(run->state, star->entities, key, entity->row) == TV_ROW_ABSENT)
        memset(entity->row, 0, star->entities->shape->column_count * sizeof(TvValue));
    int64_t base = entity->row[BASE].integer;
    entity->key = key;
    entity->ended = read_time(entity->row[ENDED], base);
    const TvEtlField *attributes = star->fields + star->lead_count;
    for (unsigned i = 0; i < star->lead_count; i++)
        entity->identity[i] = widen(run, &star->fields[i], entity->row[IDENTITY + i]);
    const TvValue *next = entity->row + IDENTITY + star->lead_count;
    size_t count = star->attribute_count;
    for (size_t i = 0; i < count; i++)
        if (attributes[i].change_type == 3)
            entity->previous[i] = widen(run, &attributes[i], *next++);
    for (size_t i = 0; i < count; i++)
        entity->shown[i] =
            (TvDated){widen(run, &attributes[i], next[i]), read_time(next[count + i], base)};
    for (unsigned feed = 0; feed < star->feeds->len; feed++) {
        next += 2 * count;
        entity->holders[feed] = *next++;
        TvDated *given = tv_entity_given(entity, feed);
        for (size_t i = 0; i < count; i++) {
            TvValue since = next[count + i];
            bool is_own = since.kind == TV_NULL || (since.integer & 1) != 0;
            given[i] =
                (TvDated){is_own ? widen(run, &attributes[i], next[i]) : entity->shown[i].value,
                          read_time(since, base)};
        }
    }
}

static int64_t first_time(const TvEntity *entity)
{
    for (size_t i = 0; i < (size_t)entity->star->feeds->len * entity->star->attribute_count; i++)
        if (entity->given[i].since != TV_NEVER)
            return entity->given[i].since;
    return 0;
}

void tv_entity_save(TvEtlRun *run, const TvEntity *entity)
{
    const TvStar *star = entity->star;
    int64_t base = first_time(entity);
    entity->row[BASE] = tv_integer(base);
    entity->row[ENDED] = stored_time(entity->ended, base, false);
    TvValue *next =
        mempcpy(entity->row + IDENTITY, entity->identity, star->lead_count * sizeof(TvValue));
    size_t count = star->attribute_count;
    for (size_t i = 0; i < count; i++)
        if (star->fields[star->lead_count + i].change_type == 3)
            *next++ = entity->previous[i];
    for (size_t i = 0; i < count; i++) {
        next[i] = entity->shown[i].value;
        next[count + i] = stored_time(entity->shown[i].since, base, false);
    }
    for (unsigned feed = 0; feed < star->feeds->len; feed++) {
        next += 2 * count;
        *next++ = entity->holders[feed];
        const TvDated *given = tv_entity_given(entity, feed);
        for (size_t i = 0; i < count; i++) {
            bool differs = !tv_value_is_identical(given[i].value, entity->shown[i].value);
            next[i] = differs ? given[i].value : tv_null();
            next[count + i] = stored_time(given[i].since, base, differs);
        }
    }
    run->state->put(run->state, star->entities, entity->key, entity->row);
}
