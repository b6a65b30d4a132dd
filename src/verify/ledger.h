/* The check of one collection. Its documents fall into buckets by their identity. The first pass
 * adds the source's prints to each bucket and takes the target's away; a second, needed only if
 * something is left over, collects both sides of some such buckets and compares them. */
#pragma once

#include "verify/form.h"

enum { TV_BUCKETS = 1 << 16 };

/* One worker's share. */
typedef struct {
    TvReading reading;
    uint64_t *balances; /* for each bucket */
    uint64_t documents; /* these two in the source */
    uint64_t rows;
    uint64_t stored_bytes;
    uint64_t malformed;
    bool has_wrong_header;
    char *first_malformed; /* its start */
    TvArena kept;          /* for the second pass: the copies and the documents' bytes */
    GPtrArray *copies;     /* TvCopy * */
    GArray *stored;        /* TvStored */
    char apart[64];        /* so that two never write to one cache line */
} TvClerk;

typedef struct TvStored {
    uint64_t root;
    TvChunk bytes;
    bool is_paired;
    struct TvStored *twin; /* the next with the same identity */
} TvStored;

typedef struct {
    const TvCollection *collection;
    const TvForm *form;
    TvContext *context;
    TvClerk *clerks;
    bool exists;       /* in the target */
    uint8_t *suspects; /* in the second pass, whether each bucket is collected; otherwise NULL */
} TvLedger;

TvLedger *tv_ledger_new(const TvLayout *layout, const TvCollection *collection, TvContext *context);
void tv_ledger_free(TvLedger *ledger);

/* The two sides of either pass. The first returns whether the rows beneath the copy are wanted. */
bool tv_ledger_take_copy(TvLedger *ledger, TvCopy *copy, unsigned worker);
bool tv_ledger_read(TvLedger *ledger, TvShelf *shelf, GError **error);

/* Ends the first pass, and returns whether the collection needs a second. */
bool tv_ledger_settle(TvLedger *ledger, TvFindings *findings);
/* Ends the second. */
void tv_ledger_explain(TvLedger *ledger, TvFindings *findings);
