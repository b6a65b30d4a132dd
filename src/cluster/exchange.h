/* Rows on their way to other ranks. They wait in memory or on disk until all have been added, and
 * then travel in as many rounds as the buffer size asks for. */
#pragma once

#include "cluster/ranks.h"
#include "connect/database.h"

typedef struct TvExchange TvExchange;

/* With `to_all`, every rank gets every row, and all in the same order. */
TvExchange *tv_exchange_new(TvRanks *ranks, size_t width, bool to_all);
void tv_exchange_free(TvExchange *exchange);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvExchange, tv_exchange_free)

void tv_exchange_add(TvExchange *exchange, const TvValue *row, unsigned rank);

typedef bool (*TvReceiver)(void *data, const TvBatch *batch, GError **error);

typedef struct {
    uint64_t rows;  /* received, this rank's own included */
    uint64_t bytes; /* sent to other ranks or received from them, whichever is more */
    uint64_t rounds;
} TvTraffic;

/* All the ranks call it. None sends or receives more than `buffer` bytes in a round. */
bool tv_exchange_deliver(TvExchange *exchange, size_t buffer, TvReceiver receive, void *data,
                         TvTraffic *traffic, GError **error);
/* The same, into the table that `shape` names. */
bool tv_exchange_load(TvExchange *exchange, size_t buffer, TvDatabase *database,
                      const TvTable *shape, TvTraffic *traffic, GError **error);

/* The rank for the values of `row` at `key`. Values that any node's database could call equal go
 * to one rank, so the hash is blind to a number's type, to numbers and moments written as text, to
 * ASCII case and to trailing spaces. Stored layouts depend on it. */
unsigned tv_route_by_hash(const TvValue *row, const unsigned *key, unsigned count, unsigned ranks);
