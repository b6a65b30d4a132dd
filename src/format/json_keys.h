/* The keys of a JSON file's records, and what has been seen under each. */
#pragma once

#include "model/value.h"

typedef struct {
    TvValue name;
    /* As it was first written, with its quotes and its colon. Eight readable bytes follow it. */
    TvValue spelling;
    unsigned number; /* its place in the list */
    unsigned kinds;  /* a bit for each */
    bool wide;       /* a value is no integer of 32 bits */
    uint64_t first;  /* where in the file it first stands */
    uint64_t last;   /* where the last record that has it starts, plus one */
} TvJsonKey;

typedef struct {
    GPtrArray *list; /* TvJsonKey *, freed with g_free */
    GHashTable *index;
} TvJsonKeys;

TvJsonKeys tv_json_keys_new(void);
void tv_json_keys_clear(TvJsonKeys *keys);
/* NULL if there is none. */
TvJsonKey *tv_json_keys_find(const TvJsonKeys *keys, TvValue name);
/* Copies both texts. */
TvJsonKey *tv_json_keys_add(TvJsonKeys *keys, TvValue name, TvValue spelling);
