/* A transform as the user writes it: names, not yet checked against a catalog. */
#pragma once

#include "connect/table_writer.h"
#include "model/tree.h"

/* The arrays hold TvWord, and are never NULL. */
typedef struct {
    TvPosition at;
    bool is_rest; /* "*": every field that no other mapping writes */
    GArray *from;
    GArray *to;
    GArray *casts; /* none, one for all of `to`, or one for each */
    GArray *sql;   /* none, or one for each of `to` */
    TvWord js;
    double timeout;
    TvWord library; /* a path that can be opened */
    TvWord function;
    bool collect;
} TvMapping;

typedef enum { TV_STEP_FILTER, TV_STEP_MAP, TV_STEP_REDUCE, TV_STEP_SQL } TvStepKind;

typedef struct {
    TvStepKind kind;
    TvPosition at;
    TvWord text;         /* of a filter or a query */
    GArray *by;          /* TvWord */
    GPtrArray *mappings; /* TvMapping * */
} TvTransformStep;

typedef struct {
    TvWord place; /* as written; absent for a transform that is only a dataset */
    TvWord table;
    TvWord format;
    TvWriteMode mode;
    bool spreadsheet;
} TvDestination;

typedef struct {
    TvWord name;
    TvWord from;      /* may be absent if the first step is a query */
    GPtrArray *steps; /* TvTransformStep * */
    GArray *key;      /* TvWord */
    TvWord rejects;   /* a path that can be opened */
    TvDestination to;
} TvTransform;

/* In the order of TvWriteMode; ends with NULL. */
extern const char *const tv_write_modes[];

TvTransform *tv_transform_new(void);
void tv_transform_free(TvTransform *transform);
/* Each result belongs to the argument. */
TvTransformStep *tv_transform_add_step(TvTransform *transform, TvStepKind kind, TvPosition at);
TvMapping *tv_step_add_mapping(TvTransformStep *step, TvPosition at);

static inline bool tv_mapping_calls_function(const TvMapping *mapping)
{
    return mapping->js.text != NULL || mapping->library.text != NULL;
}

static inline TvWord tv_word_at(const GArray *words, unsigned position)
{
    return g_array_index(words, TvWord, position);
}
