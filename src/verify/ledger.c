#include "verify/ledger.h"

#include "verify/flat.h"

enum { SHOWN_MALFORMED_BYTES = 80 };

static size_t bucket_of(uint64_t root)
{
    return root % TV_BUCKETS;
}

TvLedger *tv_ledger_new(const TvLayout *layout, const TvCollection *collection, TvContext *context)
{
    TvLedger *ledger = g_new0(TvLedger, 1);
    ledger->collection = collection;
    ledger->form = layout->format == TV_FORMAT_COLUMNS ? &tv_families_form : &tv_documents_form;
    ledger->context = context;
    ledger->clerks = g_new0(TvClerk, context->threads);
    for (TvClerk *clerk = ledger->clerks; clerk < ledger->clerks + context->threads; clerk++) {
        tv_reading_init(&clerk->reading, layout, collection);
        clerk->balances = g_new0(uint64_t, TV_BUCKETS);
        clerk->copies = g_ptr_array_new();
        clerk->stored = g_array_new(FALSE, FALSE, sizeof(TvStored));
    }
    return ledger;
}

void tv_ledger_free(TvLedger *ledger)
{
    unsigned threads = ledger->context->threads;
    for (TvClerk *clerk = ledger->clerks; clerk < ledger->clerks + threads; clerk++) {
        tv_reading_clear(&clerk->reading);
        g_free(clerk->balances);
        g_free(clerk->first_malformed);
        tv_arena_clear(&clerk->kept);
        g_ptr_array_unref(clerk->copies);
        g_array_unref(clerk->stored);
    }
    g_free(ledger->clerks);
    g_free(ledger->suspects);
    g_free(ledger);
}

static void keep_copy(TvClerk *clerk, TvCopy *copy)
{
    const TvValue *values = tv_copy_values(copy);
    TvCopy *kept = tv_arena_alloc(&clerk->kept, sizeof *kept);
    *kept = *copy;
    kept->memo = NULL;
    kept->values = tv_arena_alloc(&clerk->kept, copy->node->reads.count * sizeof(TvValue));
    for (size_t i = 0; i < copy->node->reads.count; i++)
        kept->values[i] = tv_value_copy(values[i], &clerk->kept);
    g_ptr_array_add(clerk->copies, kept);
}

bool tv_ledger_take_copy(TvLedger *ledger, TvCopy *copy, unsigned worker)
{
    TvClerk *clerk = &ledger->clerks[worker];
    if (copy->node->parent == NULL)
        copy->root = copy->path =
            tv_item_print(ledger->form->expect_identity(&clerk->reading, copy));
    else if (ledger->form->locate != NULL)
        ledger->form->locate(&clerk->reading, copy);
    if (ledger->suspects == NULL) {
        clerk->balances[bucket_of(copy->root)] += ledger->form->print_copy(&clerk->reading, copy);
        clerk->documents += copy->node->parent == NULL;
        clerk->rows++;
        return true;
    }
    if (ledger->suspects[bucket_of(copy->root)])
        keep_copy(clerk, copy);
    return ledger->suspects[bucket_of(copy->root)];
}

static void count_malformed(TvClerk *clerk, const TvDocuments *documents)
{
    if (clerk->malformed++ == 0 && documents->format != TV_FORMAT_BSON)
        clerk->first_malformed = g_utf8_make_valid(
            documents->bytes, (gssize)MIN(documents->size, SHOWN_MALFORMED_BYTES));
}

static void take_document(const TvLedger *ledger, TvClerk *clerk, const TvDocuments *documents)
{
    const TvItem *document = documents->document;
    uint64_t root = tv_item_print(tv_item_member(document, ledger->form->identity));
    if (ledger->suspects == NULL) {
        clerk->balances[bucket_of(root)] -=
            ledger->form->print_document(&clerk->reading, document, root);
    } else if (ledger->suspects[bucket_of(root)]) {
        TvStored stored = {
            root,
            {tv_arena_copy(&clerk->kept, documents->bytes, documents->size), documents->size}};
        g_array_append_val(clerk->stored, stored);
    }
}

static bool take_chunk(void *data, const TvChunk *chunk, unsigned worker, GError **error)
{
    const TvLedger *ledger = data;
    TvClerk *clerk = &ledger->clerks[worker];
    TvDocuments documents = tv_reading_documents(&clerk->reading, chunk);
    if (documents.format == TV_FORMAT_CSV &&
        !tv_flat_take_header(&documents, &clerk->reading.stored))
        clerk->has_wrong_header = true;
    uint64_t count = 0;
    for (; tv_documents_next(&documents, &clerk->reading.stored); count++) {
        if (documents.document != NULL)
            take_document(ledger, clerk, &documents);
        else
            count_malformed(clerk, &documents);
    }
    clerk->stored_bytes += chunk->size;
    tv_progress_add(ledger->context, count);
    return tv_context_check(ledger->context, error);
}

bool tv_ledger_read(TvLedger *ledger, TvShelf *shelf, GError **error)
{
    uint64_t documents = 0;
    for (unsigned i = 0; i < ledger->context->threads; i++)
        documents += ledger->clerks[i].documents;
    tv_progress_begin(ledger->context, documents, "reading back %s", ledger->collection->name);
    return shelf->read(shelf, ledger->collection->name, take_chunk, ledger, &ledger->exists, error);
}

static void merge_clerks(TvLedger *ledger)
{
    TvClerk *all = ledger->clerks;
    for (TvClerk *clerk = all + 1; clerk < all + ledger->context->threads; clerk++) {
        for (size_t i = 0; i < TV_BUCKETS; i++)
            all->balances[i] += clerk->balances[i];
        all->documents += clerk->documents;
        clerk->documents = 0;
        all->rows += clerk->rows;
        all->stored_bytes += clerk->stored_bytes;
        all->malformed += clerk->malformed;
        all->has_wrong_header |= clerk->has_wrong_header;
        if (all->first_malformed == NULL)
            all->first_malformed = g_steal_pointer(&clerk->first_malformed);
    }
}

static void report_malformed(const TvClerk *all, TvFindings *findings)
{
    const char *start = all->first_malformed;
    TvItem text = {
        .type = TV_ITEM_STRING, .bytes = start, .length = start ? (uint32_t)strlen(start) : 0};
    g_autofree char *remark =
        all->malformed == 1
            ? g_strdup("a stored document is malformed or cut short")
            : g_strdup_printf("%" G_GUINT64_FORMAT " stored documents are malformed or cut short",
                              all->malformed);
    tv_findings_add(findings, (TvDifference){TV_DIFFERENCE_MALFORMED, findings->collection->root,
                                             .target = start ? &text : NULL, .remark = remark});
}

/* Returns how many it chose: no more than could be named, or than fit in memory. */
static size_t choose_suspects(TvLedger *ledger, TvVerdict *verdict)
{
    const TvClerk *all = ledger->clerks;
    uint64_t bucket_size = (all->stored_bytes + all->rows * 256) / TV_BUCKETS + 1;
    size_t most = MIN(ledger->context->memory / 16 / bucket_size + 1,
                      TV_MOST_DIFFERENCES - json_array_size(verdict->differences));
    ledger->suspects = g_new0(uint8_t, TV_BUCKETS);
    size_t chosen = 0;
    for (size_t i = 0; i < TV_BUCKETS; i++) {
        if (all->balances[i] == 0)
            continue;
        verdict->equal = false;
        verdict->more = verdict->more || chosen == most;
        ledger->suspects[i] = chosen < most;
        chosen += ledger->suspects[i];
    }
    return chosen;
}

bool tv_ledger_settle(TvLedger *ledger, TvFindings *findings)
{
    merge_clerks(ledger);
    const TvClerk *all = ledger->clerks;
    const TvCollection *collection = ledger->collection;
    findings->collection = collection;
    if (collection->completes == NULL || all->documents > 0)
        json_object_set_new(findings->verdict->collections, collection->name,
                            json_pack("{so so}", "documents", tv_json_count(all->documents), "rows",
                                      tv_json_count(all->rows)));
    if (!ledger->exists && (collection->completes == NULL || all->documents > 0))
        tv_findings_add(findings, (TvDifference){TV_DIFFERENCE_MISSING, collection->root,
                                                 .remark = "the target has no such collection"});
    if (all->has_wrong_header)
        tv_findings_add(findings, (TvDifference){TV_DIFFERENCE_MALFORMED, collection->root,
                                                 .remark = "the file's first line has changed"});
    if (all->malformed > 0)
        report_malformed(all, findings);
    return choose_suspects(ledger, findings->verdict) > 0;
}
