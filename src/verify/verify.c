#include "verify/verify.h"

#include "verify/ledger.h"

/* The ledgers of a collection, which is the first, and of those that complete it. */
typedef struct {
    GPtrArray *ledgers;
    bool wants_all; /* an unattached row is found only by placing every other */
} Visit;

static bool take_copy(void *data, TvCopy *copy, unsigned worker)
{
    const Visit *visit = data;
    TvLedger **ledger = (TvLedger **)visit->ledgers->pdata;
    while ((*ledger)->collection != copy->collection)
        ledger++;
    return tv_ledger_take_copy(*ledger, copy, worker) || visit->wants_all;
}

static GPtrArray *new_ledgers(const TvLayout *layout, const TvCollection *collection,
                              TvContext *context)
{
    GPtrArray *ledgers = g_ptr_array_new_with_free_func((GDestroyNotify)tv_ledger_free);
    g_ptr_array_add(ledgers, tv_ledger_new(layout, collection, context));
    for (unsigned i = 0; i < collection->nodes->len; i++) {
        const TvNode *node = collection->nodes->pdata[i];
        if (node->unattached != NULL)
            g_ptr_array_add(ledgers, tv_ledger_new(layout, node->unattached, context));
    }
    return ledgers;
}

static bool verify_collection(const TvCollection *collection, TvShelf *shelf, TvContext *context,
                              TvFindings *findings, GError **error)
{
    g_autoptr(GPtrArray) ledgers = new_ledgers(findings->layout, collection, context);
    Visit visit = {ledgers};
    if (!tv_walk(findings->layout, collection, context, take_copy, &visit, error))
        return false;
    g_autoptr(GPtrArray) unequal = g_ptr_array_new();
    for (unsigned i = 0; i < ledgers->len; i++) {
        if (!tv_ledger_read(ledgers->pdata[i], shelf, error))
            return false;
        if (tv_ledger_settle(ledgers->pdata[i], findings)) {
            g_ptr_array_add(unequal, ledgers->pdata[i]);
            visit.wants_all = i > 0;
        }
    }

    if (unequal->len > 0 &&
        !tv_walk(findings->layout, collection, context, take_copy, &visit, error))
        return false;
    for (unsigned i = 0; i < unequal->len; i++) {
        if (!tv_ledger_read(unequal->pdata[i], shelf, error))
            return false;
        tv_ledger_explain(unequal->pdata[i], findings);
    }
    return true;
}

bool tv_verify(const TvLayout *layout, TvShelf *shelf, TvContext *context, TvVerdict *verdict,
               GError **error)
{
    tv_verdict_clear(verdict);
    *verdict =
        (TvVerdict){.equal = true, .differences = json_array(), .collections = json_object()};
    TvFindings findings = {layout, verdict};
    for (unsigned i = 0; i < layout->collections->len; i++) {
        const TvCollection *collection = layout->collections->pdata[i];
        if (collection->completes == NULL &&
            !verify_collection(collection, shelf, context, &findings, error))
            return false;
    }
    return true;
}
