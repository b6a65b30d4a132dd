/* A transform, bound to a catalog: its steps as tables, each reading the one before. */
#pragma once

#include "transform/spec.h"

typedef struct TvChain TvChain;

typedef struct {
    /* The result will be scanned more than once, by readers that cannot bind it again. Otherwise
     * making the chain, and scanning it, may fail with TV_ERROR_RESTART. */
    bool is_shared;
    uint64_t most_rows; /* if not 0, no more rows than this will be read */
} TvChainOptions;

/* Steps that must see every row run now: a reduce, a query, and a function with no "cast".
 * `transform` and `catalog` outlive the chain. */
TvChain *tv_chain_new(const TvTransform *transform, const TvCatalog *catalog,
                      TvChainOptions options, TvContext *context, GError **error);
void tv_chain_free(TvChain *chain);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvChain, tv_chain_free)

/* Its key is the transform's own "key", and its streams are flows (stash.h). */
const TvTable *tv_chain_result(const TvChain *chain);
/* Whether the transform names a reject file. */
bool tv_chain_has_rejects(const TvChain *chain);
/* If so, records a row of the result that its target refused, clears `*error`, and is true. */
bool tv_chain_reject(TvChain *chain, uint64_t place, GError **error);
/* The rows that have been rejected so far. */
uint64_t tv_chain_rejected(const TvChain *chain);
/* Replaces the transform's reject file, if it names one. Call it after the last scan has ended. */
bool tv_chain_write_rejects(TvChain *chain, GError **error);
