/* An entity of a dimension: the values that the warehouse shows, and what each feed says. */
#pragma once

#include "warehouse/etl.h"

#define TV_NEVER INT64_MIN

/* An attribute's value, and when it took it. */
typedef struct {
    TvValue value;
    int64_t since; /* TV_NEVER until it is first given */
} TvDated;

/* Arrays by attribute start at the first attribute, and not at the identity. */
typedef struct {
    const TvStar *star;
    TvValue key;       /* of the identity */
    TvValue *identity; /* its values */
    int64_t ended;     /* when it retired; otherwise TV_NEVER */
    TvDated *shown;    /* by attribute */
    TvValue *previous; /* by attribute, for type 3 */
    TvValue *holders;  /* by feed: the source key that holds it, or NULL */
    TvDated *given;    /* by feed, then by attribute */
    TvValue *row;      /* room for the stored form */
} TvEntity;

/* The columns of `entities`. Each is named after its feed and attribute, so that a stored entity
 * outlasts a change to either list. */
void tv_entity_add_columns(const TvStar *star, TvTable *shape);

/* Room for one entity at a time, in the run's arena. */
TvEntity tv_entity_new(TvEtlRun *run, const TvStar *star);
/* One that is not stored comes back blank. Its values last until it is saved. */
void tv_entity_read(TvEtlRun *run, TvEntity *entity, TvValue key);
void tv_entity_save(TvEtlRun *run, const TvEntity *entity);

static inline TvDated *tv_entity_given(const TvEntity *entity, unsigned feed)
{
    return entity->given + (size_t)feed * entity->star->attribute_count;
}
