/* Verification: whether a target holds exactly what a layout makes of its sources. It shares no
 * code with the nesting engine or its encoders, and so can catch their mistakes. */
#pragma once

#include "base/report.h"
#include "model/sink.h"

enum { TV_MOST_DIFFERENCES = 100 };

typedef struct {
    bool equal;
    bool more; /* there may be differences besides those that are named */
    /* The first ones, each an object of "table", "key", "column", "source" and "target", with
     * its "kind", "collection", "document" and "message". */
    json_t *differences;
    json_t *collections; /* from each name to the "documents" and "rows" that the source makes */
} TvVerdict;

void tv_verdict_clear(TvVerdict *verdict);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvVerdict, tv_verdict_clear)

/* Fills `verdict`, which starts as `{0}`. A difference is not a failure. Like any scan, it may
 * fail with TV_ERROR_RESTART. */
bool tv_verify(const TvLayout *layout, TvShelf *shelf, TvContext *context, TvVerdict *verdict,
               GError **error);

/* Adds "equal", "differences" and "verified" to the result, and the same for people, and sets
 * `found_fault` where the two differ. */
void tv_verdict_report(const TvVerdict *verdict, TvReport *report);
