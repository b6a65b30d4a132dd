/* Staging, the commit point and the swap, for every kind of target. */
#include "config.h"
#include "connect/manifest_record.h"
#include "connect/registry.h"
#include "connect/store.h"

#include <string.h>

enum { MOST_NAMED_ENTRIES = 6 };

struct TvTarget {
    TvSink sink;
    TvShelf shelf;
    TvStore *store;
    bool replace;
    bool finished_earlier_run;
    bool must_clean_up;
    TvManifestRecord *current; /* of the data that is swapped in, or NULL */
    GPtrArray *written;        /* const TvCollection * */
};

static const TvStoreDriver *const drivers[TV_PLACE_HBASE + 1] = {
    [TV_PLACE_FILES] = &tv_folder_store,
#if TV_WITH_MONGODB
    [TV_PLACE_MONGODB] = &tv_mongodb_store,
#endif
#if TV_WITH_HBASE
    [TV_PLACE_HBASE] = &tv_hbase_store,
#endif
};

static bool check_place(const TvPlace *place, GError **error)
{
    if (place->kind == TV_PLACE_FILES || place->kind == TV_PLACE_MONGODB ||
        place->kind == TV_PLACE_HBASE)
        return tv_registry_require(place->kind, error);
    tv_fail(error, TV_ERROR_INPUT, "%s cannot hold documents: it is a place in %s", place->shown,
            tv_place_kind_name(place->kind));
    return tv_error_hint(error, "the target is a folder, mongodb://HOST/DATABASE or "
                                "hbase+http://HOST:PORT/NAMESPACE, and comes after the source");
}

bool tv_target_format(const TvPlace *place, const char *asked, TvFormat *format, GError **error)
{
    if (!check_place(place, error))
        return false;
    TvFormat usual = place->kind == TV_PLACE_MONGODB ? TV_FORMAT_BSON
                     : place->kind == TV_PLACE_HBASE ? TV_FORMAT_COLUMNS
                                                     : TV_FORMAT_JSONL;
    *format = usual;
    if (asked != NULL && !tv_format_by_name(asked, format)) {
        const char *names[TV_FORMAT_CSV + 1];
        for (TvFormat each = 0; each <= TV_FORMAT_CSV; each++)
            names[each] = tv_format_name(each);
        tv_fail(error, TV_ERROR_INPUT, "\"%s\" is not a format for documents", asked);
        return tv_error_suggest(error, asked, names, G_N_ELEMENTS(names));
    }
    if (place->kind == TV_PLACE_FILES || *format == usual)
        return true;
    tv_fail(error, TV_ERROR_INPUT, "%s takes only the format %s, not %s",
            tv_place_kind_name(place->kind), tv_format_name(usual), asked);
    return tv_error_hint(error, "leave the format out, or write to a folder");
}

bool tv_store_fail_busy(const TvStore *store, GError **error)
{
    tv_fail(error, TV_ERROR_SYSTEM, "another run is writing to %s and holds its lock",
            store->shown);
    return tv_error_hint(error, "wait for it to end, or choose another target");
}

static bool can_swap(const TvStore *store)
{
    return store->driver->advance != NULL;
}

/* Leaves `out` NULL where there is none. */
static bool load_record(TvStore *store, TvRecord which, TvManifestRecord **out, GError **error)
{
    g_autofree char *text = NULL;
    if (which == TV_RECORD_JOURNAL && !can_swap(store))
        return true;
    if (!store->driver->load(store, which, &text, error))
        return false;
    if (text == NULL || (*out = tv_manifest_record_parse(text, error)) != NULL)
        return true;
    tv_error_hint(error, "without it nobody knows which names an earlier run wrote: to start "
                         "afresh, remove it yourself and migrate with --replace");
    return tv_error_prefix(error, "could not read the %s (" TV_TARGET_RESERVED ") of %s",
                           which == TV_RECORD_JOURNAL ? "journal" : "manifest", store->shown);
}

/* Every step may be repeated, and the old manifest stays until the last. */
static bool swap_in(TvTarget *target, const TvManifestRecord *journal, GError **error)
{
    TvStore *store = target->store;
    for (unsigned i = 0; target->current != NULL && i < target->current->entries->len; i++) {
        const char *entry = target->current->entries->pdata[i];
        if (!g_ptr_array_find_with_equal_func(journal->entries, entry, g_str_equal, NULL) &&
            !store->driver->remove(store, entry, error))
            return false;
    }
    for (unsigned i = 0; i < journal->entries->len; i++)
        if (!store->driver->promote(store, journal->run, journal->entries->pdata[i], error))
            return false;
    return store->driver->advance(store, TV_RECORD_JOURNAL, error);
}

/* Takes `record` as the manifest. */
static void become_current(TvTarget *target, TvManifestRecord *record)
{
    g_clear_pointer(&target->current, tv_manifest_record_free);
    target->current = record;
}

static bool recover(TvTarget *target, TvManifestRecord **journal, GError **error)
{
    TvStore *store = target->store;
    if (*journal != NULL) {
        if (!swap_in(target, *journal, error))
            return tv_error_prefix(error, "could not finish an interrupted run");
        become_current(target, g_steal_pointer(journal));
        target->finished_earlier_run = true;
        tv_context_note(store->context, "finished an interrupted run on %s first", store->shown);
    }
    return store->driver->discard(store, error);
}

static bool check_readable(TvTarget *target, const TvManifestRecord *journal, GError **error)
{
    const char *shown = target->store->shown;
    if (journal != NULL) {
        tv_fail(error, TV_ERROR_INPUT, "%s is part old and part new: a run's swap is unfinished",
                shown);
        return tv_error_hint(error, "run the migration again, and it will finish the swap");
    }
    if (target->current == NULL) {
        tv_fail(error, TV_ERROR_INPUT, "%s has no manifest (" TV_TARGET_RESERVED ")", shown);
        return tv_error_hint(error, "name a target that \"transvase migrate\" has written");
    }
    target->store->format = target->current->format;
    return true;
}

static bool sink_begin(TvSink *sink, const TvCollection *collection, GError **error)
{
    TvTarget *target = (TvTarget *)sink;
    g_ptr_array_add(target->written, (void *)collection);
    return target->store->driver->begin(target->store, collection, error);
}

static bool sink_write(TvSink *sink, const TvChunk *chunk, unsigned worker, GError **error)
{
    TvStore *store = ((TvTarget *)sink)->store;
    return (chunk->size == 0 && chunk->documents == 0) ||
           store->driver->write(store, chunk, worker, error);
}

static bool sink_end(TvSink *sink, GError **error)
{
    TvStore *store = ((TvTarget *)sink)->store;
    return store->driver->end == NULL || store->driver->end(store, error);
}

static bool shelf_read(TvShelf *shelf, const char *collection, TvChunkVisitor visit, void *data,
                       bool *found, GError **error)
{
    TvStore *store = ((TvTarget *)((char *)shelf - offsetof(TvTarget, shelf)))->store;
    *found = false;
    return store->driver->read(store, collection, visit, data, found, error);
}

static TvTarget *new_target(const TvTargetSpec *spec, TvContext *context)
{
    const TvStoreDriver *driver = drivers[spec->place->kind];
    TvStore *store = g_malloc0(driver->size);
    *store = (TvStore){driver, context, g_strdup(spec->place->shown), spec->mode, spec->validators};
    g_snprintf(store->run, sizeof store->run, "%08x", g_random_int());
    TvTarget *target = g_new(TvTarget, 1);
    *target = (TvTarget){
        .sink = {driver->chunk_size, driver->writes_in_series, sink_begin, sink_write, sink_end},
        .shelf = {shelf_read},
        .store = store,
        .replace = spec->replace,
        .written = g_ptr_array_new(),
    };
    return target;
}

TvTarget *tv_target_open(const TvTargetSpec *spec, TvContext *context, GError **error)
{
    if (!check_place(spec->place, error))
        return NULL;
    g_autoptr(TvTarget) target = new_target(spec, context);
    TvStore *store = target->store;
    if (spec->mode == TV_TARGET_JOIN) {
        g_strlcpy(store->run, spec->run, sizeof store->run);
        return store->driver->open(store, spec->place->text, error) ? g_steal_pointer(&target)
                                                                    : NULL;
    }
    g_autoptr(TvManifestRecord) journal = NULL;
    bool opened = store->driver->open(store, spec->place->text, error) &&
                  load_record(store, TV_RECORD_JOURNAL, &journal, error) &&
                  load_record(store, TV_RECORD_MANIFEST, &target->current, error) &&
                  (spec->mode == TV_TARGET_WRITE ? recover(target, &journal, error)
                                                 : check_readable(target, journal, error));
    return opened ? g_steal_pointer(&target) : NULL;
}

/* A commit that reported failure may still have happened, so the journal decides. Whatever cannot
 * be removed now, the next run removes. */
static void clean_up(TvStore *store)
{
    g_autoptr(TvManifestRecord) journal = NULL;
    if (load_record(store, TV_RECORD_JOURNAL, &journal, NULL) && journal == NULL)
        store->driver->discard(store, NULL);
}

void tv_target_free(TvTarget *target)
{
    TvStore *store = target->store;
    if (target->must_clean_up)
        clean_up(store);
    store->driver->close(store);
    g_free(store->shown);
    g_free(store);
    become_current(target, NULL);
    g_ptr_array_unref(target->written);
    g_free(target);
}

static bool refuse_taken(const TvTarget *target, const GPtrArray *taken, GError **error)
{
    const TvStore *store = target->store;
    g_autoptr(GString) list = g_string_new(NULL);
    for (unsigned i = 0; i < MIN(taken->len, MOST_NAMED_ENTRIES); i++)
        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", (char *)taken->pdata[i]);
    if (taken->len > MOST_NAMED_ENTRIES)
        g_string_append_printf(list, " and %u more", taken->len - MOST_NAMED_ENTRIES);
    tv_fail(error, TV_ERROR_INPUT, "%s already holds %s%s", store->shown, list->str,
            target->finished_earlier_run ? ", from an interrupted run that is now finished" : "");
    if (can_swap(store))
        return tv_error_hint(error, "add --replace to replace %s, or choose another target",
                             taken->len > 1 ? "them" : "it");
    return tv_error_hint(error,
                         "%ss cannot be swapped in, so even --replace leaves them alone: "
                         "drop them yourself, or choose another target",
                         store->driver->entry_kind);
}

static bool check_entries(TvTarget *target, const GPtrArray *entries, GError **error)
{
    TvStore *store = target->store;
    g_autoptr(GPtrArray) taken = g_ptr_array_new();
    for (unsigned i = 0; i < entries->len; i++) {
        TvEntryState state = TV_ENTRY_ABSENT;
        if (!store->driver->look(store, entries->pdata[i], &state, error))
            return false;
        if (state == TV_ENTRY_IMMOVABLE) {
            tv_fail(error, TV_ERROR_INPUT, "%s already holds %s, which is not an ordinary %s",
                    store->shown, (char *)entries->pdata[i], store->driver->entry_kind);
            return tv_error_hint(error, "move it away, or give the tree another name with \"as\"");
        }
        if (state == TV_ENTRY_PRESENT)
            g_ptr_array_add(taken, entries->pdata[i]);
    }
    if (target->current != NULL)
        g_ptr_array_add(taken, "an earlier migration's manifest (" TV_TARGET_RESERVED ")");
    return taken->len == 0 || (target->replace && can_swap(store)) ||
           refuse_taken(target, taken, error);
}

TvSink *tv_target_stage(TvTarget *target, const TvLayout *layout, GError **error)
{
    TvStore *store = target->store;
    g_ptr_array_set_size(target->written, 0);
    if (store->is_staging && !store->driver->discard(store, error))
        return NULL;
    store->format = layout->format;
    if (store->mode == TV_TARGET_JOIN)
        return &target->sink;
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < layout->collections->len; i++) {
        const TvCollection *collection = layout->collections->pdata[i];
        /* An unattached collection may never be written, so the commit checks it. */
        if (collection->completes == NULL || !can_swap(store))
            store->driver->name_entries(store, collection->name, layout->format != TV_FORMAT_CSV,
                                        entries);
    }
    if (!check_entries(target, entries, error))
        return NULL;
    store->is_staging = target->must_clean_up = true;
    return &target->sink;
}

static bool complete_staging(TvTarget *target, const json_t *schemas, TvManifestRecord *record,
                             GError **error)
{
    TvStore *store = target->store;
    for (unsigned i = 0; i < target->written->len; i++) {
        const TvCollection *collection = target->written->pdata[i];
        json_t *schema = json_object_get(schemas, collection->name);
        g_autoptr(json_t) validator = schema ? json_pack("{s:O}", "$jsonSchema", schema) : NULL;
        if (!tv_context_check(store->context, error) ||
            (store->driver->complete != NULL &&
             !store->driver->complete(store, collection, validator, error)))
            return false;
        g_ptr_array_add(record->collections, g_strdup(collection->name));
        store->driver->name_entries(store, collection->name, schema != NULL, record->entries);
    }
    g_autofree char *text = tv_manifest_record_text(record);
    return store->driver->seal(store, text, error);
}

static bool commit_and_swap(TvTarget *target, const TvManifestRecord *record, GError **error)
{
    TvStore *store = target->store;
    /* The names are checked again, since a long run gives others time to take them. */
    if (!check_entries(target, record->entries, error) || !tv_context_check(store->context, error))
        return false;
    if (store->driver->advance(store, TV_RECORD_STAGED, error) && swap_in(target, record, error))
        return true;
    return tv_error_hint(error, "nothing is lost: run the migration again, and it will first "
                                "finish this run's swap or undo its staging");
}

bool tv_target_commit(TvTarget *target, const json_t *manifest, const json_t *schemas,
                      GError **error)
{
    TvStore *store = target->store;
    g_autoptr(TvManifestRecord) record =
        tv_manifest_record_new(manifest, store->run, store->format);
    if (!complete_staging(target, schemas, record, error) ||
        (can_swap(store) && !commit_and_swap(target, record, error)))
        return false;
    store->is_staging = false;
    become_current(target, g_steal_pointer(&record));
    return true;
}

const char *tv_target_run(const TvTarget *target)
{
    return target->store->run;
}

TvShelf *tv_target_shelf(TvTarget *target)
{
    return &target->shelf;
}

const json_t *tv_target_manifest(const TvTarget *target)
{
    return target->current != NULL ? target->current->manifest : NULL;
}
