#include "run/migrate_ranks.h"

#include "format/schema_text.h"

static char *list_snapshots(const TvCatalog *catalog)
{
    g_autoptr(json_t) snapshots = json_object();
    for (unsigned i = 0; i < catalog->sources->len; i++) {
        const TvSource *source = catalog->sources->pdata[i];
        json_object_set_new(snapshots, source->name, tv_json_text(source->snapshot));
    }
    return tv_json_dump(snapshots, false);
}

bool tv_migration_open_together(TvSession *session, TvRanks *ranks, const char *const *skip,
                                GError **error)
{
    if (ranks->rank == 0 && !tv_session_open(session, NULL, error))
        return false;
    g_autofree char *text = list_snapshots(session->catalog);
    if (!tv_ranks_share(ranks, &text, error))
        return false;
    g_autoptr(json_t) snapshots = json_loads(text, 0, NULL);
    session->snapshots = snapshots;
    bool opened = ranks->rank == 0 || tv_session_open(session, NULL, error);
    session->snapshots = NULL;
    /* A type that one rank corrected half-way would not be the others'. */
    const GPtrArray *tables = session->catalog->tables;
    for (unsigned i = 0; opened && i < tables->len; i++)
        opened = tv_table_left_out(tables->pdata[i], skip) != NULL ||
                 tv_table_settle_types(tables->pdata[i], error);
    return opened;
}

static bool check_same_schema(TvRanks *ranks, const TvLayout *layout, GError **error)
{
    g_autoptr(json_t) schema = tv_schema_to_json(layout->schema);
    g_autofree char *own = tv_json_dump(schema, false);
    g_autofree char *first = g_strdup(own);
    if (!tv_ranks_share(ranks, &first, error))
        return false;
    if (strcmp(own, first) == 0)
        return true;
    tv_fail(error, TV_ERROR_SYSTEM, "this rank designed another schema than rank 0 did");
    return tv_error_hint(error, "write the schema in the project file, with \"transvase init\"");
}

TvSink *tv_migration_join(TvRanks *ranks, const TvPlace *place, const TvLayout *layout,
                          TvTarget **target, TvSink *staged, GError **error)
{
    g_autofree char *run = ranks->rank == 0 ? g_strdup(tv_target_run(*target)) : NULL;
    if (!check_same_schema(ranks, layout, error) || !tv_ranks_share(ranks, &run, error))
        return NULL;
    if (ranks->rank == 0)
        return staged;
    *target =
        tv_target_open(&(TvTargetSpec){place, TV_TARGET_JOIN, .run = run}, ranks->context, error);
    if (*target == NULL && place->kind == TV_PLACE_FILES)
        tv_error_hint(error, "every rank must see the same folder");
    return *target != NULL ? tv_target_stage(*target, layout, error) : NULL;
}

bool tv_migration_agree(TvSession *session, TvRanks *ranks, bool succeeded, GError **error)
{
    if (tv_ranks_agree(ranks, succeeded, error))
        return true;
    if (!g_error_matches(*error, TV_ERROR, TV_ERROR_RESTART))
        return false;
    g_clear_error(&ranks->failure);
    const GPtrArray *tables = session->catalog->tables;
    g_autofree double *refuted = g_new(double, tables->len);
    for (unsigned i = 0; i < tables->len; i++)
        refuted[i] = ((TvTable *)tables->pdata[i])->key_refuted;
    bool shared = tv_ranks_most(ranks, refuted, tables->len, NULL);
    for (unsigned i = 0; shared && i < tables->len; i++)
        ((TvTable *)tables->pdata[i])->key_refuted = refuted[i] > 0;
    return false;
}
