/* The tasks' state as one short array of immutable rows, so that it is cheap to copy and to hash.
 * One thread at a time. */
#pragma once

#include "warehouse/etl.h"

typedef struct {
    unsigned store; /* a store's number, or a higher one for the checker's own rows */
    unsigned width;
    bool marked;  /* in a table: inserted by this load */
    bool lasting; /* it came from `tv_world_keep` */
    TvValue key;
    const TvValue *row;
    uint64_t hash; /* 0 until it is needed */
} TvEntry;

typedef struct {
    TvEntry *at;
    unsigned count;
} TvEntries;

/* Sets of stores, by their numbers modulo 64. */
typedef struct {
    uint64_t read;
    uint64_t written;
} TvFootprint;

typedef struct {
    TvEtlState state;
    const TvEtl *etl;
    TvEntries entries;
    unsigned capacity;
    TvFootprint footprint; /* since it was last zeroed */
    TvArena arena;
} TvWorld;

void tv_world_init(TvWorld *world, const TvEtl *etl);
void tv_world_clear(TvWorld *world);

/* Starts a load from entries that stay as they are for as long as it is in use. */
void tv_world_begin(TvWorld *world, TvEntries start);
/* Puts a row, which is borrowed, in a queue. */
void tv_world_give(TvWorld *world, const TvEtlStore *queue, const TvValue *row);
/* Empties a queue into a batch in `arena`. */
TvBatch tv_world_take(TvWorld *world, const TvEtlStore *queue, TvArena *arena);
/* Drops what does not last from load to load. False if rows were left in a queue. */
bool tv_world_end(TvWorld *world);
/* The entries, in `arena`, which must outlive every state that comes from them. */
TvEntries tv_world_keep(const TvWorld *world, TvArena *arena);

/* For the checker's own rows. */
void tv_world_put(TvWorld *world, unsigned store, TvValue key, const TvValue *row, unsigned width);
TvEntry *tv_entries_find(TvEntries entries, unsigned store, TvValue key);

uint64_t tv_entry_hash(TvEntry *entry);
/* Whatever their order. */
uint64_t tv_entries_hash(TvEntries entries);
/* The rows of one store, in `arena`. */
TvBatch tv_entries_batch(TvEntries entries, const TvEtlStore *store, TvArena *arena);

static inline const TvEntry *tv_entries_next(TvEntries entries, unsigned store, const TvEntry *last)
{
    for (size_t i = last == NULL ? 0 : (size_t)(last - entries.at) + 1; i < entries.count; i++)
        if (entries.at[i].store == store)
            return &entries.at[i];
    return NULL;
}

#define TV_EACH_ENTRY(entry, entries, store)                                                       \
    for (const TvEntry *entry = NULL; ((entry) = tv_entries_next(entries, store, entry)) != NULL;)
