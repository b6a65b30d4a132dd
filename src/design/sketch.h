/* A schema as scoring and the search see it: trees of tables with their sizes, quick to change. */
#pragma once

#include "design/route.h"

/* No generator makes a document that could pass this, so that the data has room to grow. */
enum { TV_MOST_DESIGNED_BYTES = TV_MOST_BSON_BYTES / 2 };
enum { TV_MOST_DESIGNED_SPOTS = 100, TV_MOST_DESIGNED_DEPTH = 16 };

typedef struct TvOutline TvOutline;
typedef struct TvSpot TvSpot;

enum { TV_MOST_KEY_COLUMNS = 4 };

/* The columns of one table that an index starts with. */
typedef struct {
    unsigned columns[TV_MOST_KEY_COLUMNS];
    unsigned count;
} TvIndexKey;

static inline TvIndexKey tv_index_key(unsigned column)
{
    return (TvIndexKey){{column}, 1};
}

/* One table in one tree. */
struct TvSpot {
    const TvRoute *route;
    const TvFactsTable *table;
    const TvWay *way; /* from the parent; NULL at the root */
    TvOutline *outline;
    TvSpot *parent;
    TvSpot *first_child;
    TvSpot *next_sibling;
    unsigned number;    /* its position in the outline's `spots` */
    unsigned depth;     /* 1 at the root */
    const TvNode *node; /* where the sketch is of a layout */
    char *name;         /* of a generated spot, once it is in a schema; may be NULL */
    bool in_array;      /* it, or a table above it, is an array */
    bool repeats;       /* a row may be here more than once */
    double kept;        /* the share of its copies that `where`, here and above, lets through */
    double bytes;       /* in the whole collection, with all that is beneath it */
    double inner_bytes; /* the most that one row has beneath it */
    TvIndexKey *indexes;
    unsigned index_count;
};

/* One collection. It must not change while it is in a sketch, but for names and indexes. */
struct TvOutline {
    GPtrArray *spots; /* TvSpot *, each parent before its children */
    TvSpot *root;
    double documents;
    double largest; /* no document has more bytes */
};

TvOutline *tv_outline_new(TvFacts *facts, const TvFactsTable *table);
/* A copy without `omitted`, which may be NULL, and what is beneath it. */
TvOutline *tv_outline_copy(const TvOutline *outline, const TvSpot *omitted);
void tv_outline_free(TvOutline *outline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvOutline, tv_outline_free)

/* Why the table that `way` leads to cannot be embedded at `parent`, or NULL. */
const char *tv_spot_obstacle(const TvSpot *parent, const TvWay *way);
/* The child along `way`, which is added if there is none; NULL where there is an obstacle. */
TvSpot *tv_spot_embed(TvFacts *facts, TvSpot *parent, const TvWay *way);

/* Its field's name, or at a root its collection's. */
static inline const char *tv_spot_name(const TvSpot *spot)
{
    if (spot->node != NULL)
        return spot->node->name;
    return spot->name != NULL ? spot->name : spot->table->table->name;
}

static inline double tv_spot_copies(const TvSpot *spot)
{
    return spot->route->copies * spot->kept;
}

/* The child that holds all the rows along `way`, or NULL. */
static inline TvSpot *tv_spot_child(const TvSpot *spot, const TvWay *way)
{
    for (TvSpot *child = spot->first_child; child != NULL; child = child->next_sibling)
        if (child->way == way && (child->node == NULL || child->node->where_slot < 0))
            return child;
    return NULL;
}

typedef struct {
    TvFacts *facts;
    GPtrArray *outlines; /* TvOutline *; owned */
    GPtrArray **places;  /* for each table, its TvSpot * in all the trees */
    TvSpot **homes;      /* for each table; NULL where it is left out */
    double bytes;        /* with the rows that no document holds */
    bool has_any_index;  /* its indexes are still to be chosen, so costs assume what they need */
} TvSketch;

TvSketch *tv_sketch_new(TvFacts *facts);
/* With the trees in the order of their roots' tables, and no indexes. */
TvSketch *tv_sketch_copy(const TvSketch *sketch);
/* Reads no rows. `layout` must outlive it. */
TvSketch *tv_sketch_of_layout(TvFacts *facts, const TvLayout *layout);
void tv_sketch_free(TvSketch *sketch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvSketch, tv_sketch_free)

/* The sketch takes the outline over, and gives it back. */
void tv_sketch_add(TvSketch *sketch, TvOutline *outline);
void tv_sketch_remove(TvSketch *sketch, TvOutline *outline);
/* Gives each migrated table that no tree holds a collection of its own. */
void tv_sketch_add_rest(TvSketch *sketch);

/* The rows of a table that no document at its home holds. */
static inline double tv_home_unattached(const TvSpot *home)
{
    return home->table->rows * (1 - home->route->reach);
}
