/* Pairs the roots and the stored documents that a ledger's second pass collected. */
#include "model/key.h"
#include "verify/decode.h"
#include "verify/ledger.h"

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

/* Rows go by their keys and documents by their bytes, so that threads never change the report. */
static int compare_keys(const TvCopy *left, const TvCopy *right)
{
    const TvNode *node = left->node;
    for (const TvField *key = node->key; key < node->key + node->key_count; key++) {
        int order = tv_value_compare(&left->values[key->slot], &right->values[key->slot]);
        if (order != 0)
            return order;
    }
    return COMPARE(left->path, right->path);
}

static int compare_rows(const void *left_pointer, const void *right_pointer)
{
    const TvCopy *left = *(TvCopy *const *)left_pointer;
    const TvCopy *right = *(TvCopy *const *)right_pointer;
    if (left->root != right->root)
        return COMPARE(left->root, right->root);
    if (left->node != right->node)
        return COMPARE(left->node->number, right->node->number);
    return compare_keys(left, right);
}

static int compare_roots(const void *left, const void *right)
{
    return compare_keys(((const TvComparison *)left)->rows[0],
                        ((const TvComparison *)right)->rows[0]);
}

static int compare_stored(const void *left_pointer, const void *right_pointer)
{
    const TvChunk *left = &((const TvStored *)left_pointer)->bytes;
    const TvChunk *right = &((const TvStored *)right_pointer)->bytes;
    return tv_key_compare(left->bytes, left->size, right->bytes, right->size);
}

static const TvItem *decode(const TvForm *form, const TvComparison *comparison,
                            const TvStored *stored)
{
    TvDocuments documents = tv_reading_documents(comparison->reading, &stored->bytes);
    tv_documents_next(&documents, &comparison->reading->stored);
    comparison->findings->document = tv_item_member(documents.document, form->identity);
    return documents.document;
}

/* `waiting` maps the address of a root's print to the first document that has it. */
static void explain_root(const TvForm *form, const TvComparison *comparison, GHashTable *waiting)
{
    TvCopy *root = comparison->rows[0];
    TvStored *stored = g_hash_table_lookup(waiting, &root->root);
    if (stored == NULL) {
        comparison->findings->document = form->expect_identity(comparison->reading, root);
        tv_findings_add(comparison->findings,
                        (TvDifference){TV_DIFFERENCE_MISSING, root->node, root});
        return;
    }
    g_hash_table_insert(waiting, &stored->root, stored->twin);
    form->compare(comparison, decode(form, comparison, stored));
    stored->is_paired = true;
}

static void explain_unpaired(const TvForm *form, const TvComparison *comparison,
                             const TvStored *stored)
{
    const TvItem *document = decode(form, comparison, stored);
    TvFindings *findings = comparison->findings;
    TvCopy *root = g_hash_table_lookup(comparison->copies, &stored->root);
    tv_findings_add(findings, (TvDifference){root ? TV_DIFFERENCE_DOUBLED : TV_DIFFERENCE_EXTRA,
                                             findings->collection->root, root, findings->document,
                                             .target = document});
}

/* Into the first clerk, sorted. */
static void gather(TvLedger *ledger)
{
    TvClerk *all = ledger->clerks;
    for (TvClerk *clerk = all + 1; clerk < all + ledger->context->threads; clerk++) {
        g_array_append_vals(all->stored, clerk->stored->data, clerk->stored->len);
        g_ptr_array_extend(all->copies, clerk->copies, NULL, NULL);
    }
    g_ptr_array_sort(all->copies, compare_rows);
    g_array_sort(all->stored, compare_stored);
}

/* A TvComparison for each root, like `blank`, whose `copies` it fills. */
static GArray *divide_by_root(GPtrArray *rows, TvComparison blank)
{
    GArray *roots = g_array_new(FALSE, FALSE, sizeof(TvComparison));
    for (unsigned i = 0; i < rows->len; i++) {
        blank.rows = (TvCopy **)&rows->pdata[i];
        g_hash_table_insert(blank.copies, &blank.rows[0]->path, blank.rows[0]);
        if (blank.rows[0]->node->parent == NULL)
            g_array_append_val(roots, blank);
        g_array_index(roots, TvComparison, roots->len - 1).count++;
    }
    g_array_sort(roots, compare_roots);
    return roots;
}

void tv_ledger_explain(TvLedger *ledger, TvFindings *findings)
{
    gather(ledger);
    TvClerk *all = ledger->clerks;
    TvStored *stored = (TvStored *)(void *)all->stored->data;
    g_autoptr(GHashTable) waiting = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (unsigned i = all->stored->len; i-- > 0;) {
        stored[i].twin = g_hash_table_lookup(waiting, &stored[i].root);
        g_hash_table_insert(waiting, &stored[i].root, &stored[i]);
    }
    g_autoptr(GHashTable) copies = g_hash_table_new(g_int64_hash, g_int64_equal);
    TvComparison blank = {&all->reading, findings, .copies = copies};
    g_autoptr(GArray) roots = divide_by_root(all->copies, blank);

    size_t named = json_array_size(findings->verdict->differences);
    findings->collection = ledger->collection;
    for (unsigned i = 0; i < roots->len; i++)
        explain_root(ledger->form, &g_array_index(roots, TvComparison, i), waiting);
    for (unsigned i = 0; i < all->stored->len; i++)
        if (!stored[i].is_paired)
            explain_unpaired(ledger->form, &blank, &stored[i]);
    findings->document = NULL;
    if (json_array_size(findings->verdict->differences) == named)
        tv_findings_add(findings,
                        (TvDifference){TV_DIFFERENCE_CHANGED, ledger->collection->root,
                                       .remark = "it differed, but not when it was read again"});
}
