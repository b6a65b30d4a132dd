/* transvase verify: rebuild a target's layout from its manifest, and compare it with the source. */
#include "verify/verify.h"

#include "connect/target.h"
#include "run/manifest.h"

typedef struct {
    TvTarget *target;
    TvVerdict verdict;
} Verification;

static void verification_clear(Verification *verification)
{
    g_clear_pointer(&verification->target, tv_target_free);
    tv_verdict_clear(&verification->verdict);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Verification, verification_clear)

static TvTarget *open_target(const TvSession *session, GError **error)
{
    g_autoptr(TvPlace) place = tv_session_target(session, error);
    if (place == NULL)
        return NULL;
    return tv_target_open(&(TvTargetSpec){.place = place, .mode = TV_TARGET_READ}, session->context,
                          error);
}

static void note_what_is_left_out(const TvLayout *layout, TvContext *context)
{
    for (unsigned i = 0; i < layout->notes->len; i++)
        tv_context_note(context, "%s", (const char *)layout->notes->pdata[i]);
    if (layout->drop_unattached)
        tv_context_note(context,
                        "rows that no document holds were dropped, and are not looked for");
}

static bool attempt(TvSession *session, void *data, GError **error)
{
    Verification *verification = data;
    g_autoptr(json_t) changes = json_array();
    g_autoptr(TvLayout) layout =
        tv_manifest_layout(tv_target_manifest(verification->target), session, changes, error);
    if (json_array_size(changes) > 0) {
        g_clear_error(error);
        tv_verdict_clear(&verification->verdict);
        verification->verdict =
            (TvVerdict){.differences = g_steal_pointer(&changes), .collections = json_object()};
        tv_context_note(session->context,
                        "the source's tables have changed, so no rows were compared");
        return true;
    }
    if (layout == NULL)
        return false;
    note_what_is_left_out(layout, session->context);
    return tv_verify(layout, tv_target_shelf(verification->target), session->context,
                     &verification->verdict, error);
}

static TvReport *verify(const TvCall *call, GError **error)
{
    g_autoptr(TvSession) session = tv_session_new(call, tv_call_argument(call, 0), error);
    if (session == NULL)
        return NULL;
    g_auto(Verification) verification = {open_target(session, error)};
    if (verification.target == NULL)
        return NULL;
    const json_t *manifest = tv_target_manifest(verification.target);
    if (!tv_manifest_check_option(manifest, call, "schema", error) ||
        !tv_manifest_check_option(manifest, call, "format", error) ||
        !tv_manifest_open_sources(manifest, session, error) ||
        !tv_session_run(session, attempt, &verification, error))
        return NULL;
    TvReport *report = tv_report_new();
    tv_verdict_report(&verification.verdict, report);
    return report;
}

static const TvOption options[] = {
    {"to", "TARGET", "a folder, mongodb://... or hbase+http://..."},
    {"schema", "NAME", "refuse a target that another schema wrote"},
    {"format", "F", "refuse a target that is in another format"},
    {"workload", "FILE", "not needed: the target records its own design", .repeats = true},
    {0},
};

const TvCommand tv_verify_command = {
    .name = "verify",
    .summary = "prove that a target holds exactly its source",
    .usage = "[SOURCE TARGET]",
    .description =
        "It reads the target back and compares every value of every copy with the source.\n"
        "It names the first differences by table, key and column, and then exits with 1.",
    .example = "transvase verify shop.db out/\n"
               "transvase verify --to mongodb://localhost/shop --json",
    .most_arguments = 2,
    .options = options,
    .reads_sources = true,
    .run = verify,
};
