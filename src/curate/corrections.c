#include "curate/corrections.h"

#include "base/text.h"
#include "curate/look_up.h"
#include "curate/overlay.h"
#include "curate/rekey.h"
#include "curate/respell.h"
#include "curate/rules.h"
#include "curate/spelling.h"

TvCorrections *tv_corrections_new(const TvCurationSpec *spec, TvDatabase *log,
                                  const TvCatalog *catalog, TvContext *context)
{
    TvJournal *journal = tv_journal_new(catalog);
    TvCorrections corrections = {spec,       context,
                                 journal,    .user = tv_journal_user(journal, tv_text(spec->user)),
                                 .log = log, .has_unplaced = true};
    return g_memdup2(&corrections, sizeof corrections);
}

void tv_corrections_close_log(TvCorrections *corrections)
{
    g_clear_pointer(&corrections->excerpt, tv_log_excerpt_free);
    g_clear_pointer(&corrections->log, tv_database_free);
}

bool tv_corrections_read_log(TvCorrections *corrections, GError **error)
{
    if (corrections->log == NULL)
        return true;
    TvLogView view = {corrections->spec->integrates_manually ? corrections->spec->user : NULL};
    bool done = tv_log_read(corrections->log, &view, corrections->journal, error);
    corrections->has_unplaced = true;
    tv_corrections_close_log(corrections);
    return done;
}

bool tv_corrections_focus(TvCorrections *corrections, GError **error)
{
    const TvCurationSpec *spec = corrections->spec;
    if (corrections->log == NULL || spec->integrates_manually || spec->policy == TV_POLICY_VOTE ||
        spec->policy == TV_POLICY_REPUTATION)
        return tv_corrections_read_log(corrections, error);
    corrections->excerpt = tv_log_excerpt_new(corrections->log, corrections->journal, error);
    return corrections->excerpt != NULL && (!tv_journal_needs_rekey(corrections->journal) ||
                                            tv_corrections_read_log(corrections, error));
}

void tv_corrections_free(TvCorrections *corrections)
{
    tv_corrections_close_log(corrections);
    g_clear_pointer(&corrections->matches, g_ptr_array_unref);
    g_clear_pointer(&corrections->outcome, tv_outcome_free);
    tv_journal_free(corrections->journal);
    g_free(corrections);
}

bool tv_corrections_bind_matches(TvCorrections *corrections, GError **error)
{
    const GArray *specs = corrections->spec->matches;
    if (corrections->matches != NULL)
        return true;
    g_autoptr(GPtrArray) matches = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (unsigned i = 0; i < specs->len; i++) {
        GArray *sides = tv_match_bind(&g_array_index(specs, TvMatchSpec, i),
                                      corrections->journal->catalog, error);
        if (sides == NULL)
            return false;
        g_ptr_array_add(matches, sides);
    }
    corrections->matches = g_steal_pointer(&matches);
    return true;
}

const TvMatchSide *tv_corrections_find_side(const TvCorrections *corrections, const TvTable *table,
                                            unsigned *match)
{
    for (*match = 0; *match < corrections->matches->len; (*match)++) {
        const GArray *sides = corrections->matches->pdata[*match];
        for (unsigned i = 0; i < sides->len; i++)
            if (g_array_index(sides, TvMatchSide, i).table == table)
                return &g_array_index(sides, TvMatchSide, i);
    }
    return NULL;
}

/* Spells a row's match and its imported `by` values, whose cells it adds to the journal. False if
 * it matches nothing, or they have not been read. */
static bool spell_topic(const TvCorrections *corrections, uint32_t row, TvBuffer *topic)
{
    TvJournal *journal = corrections->journal;
    unsigned match = 0;
    const TvMatchSide *side = tv_corrections_find_side(
        corrections, tv_logged_table(journal, tv_logged_row(journal, row)->table)->table, &match);
    bool is_whole = side != NULL;
    topic->length = 0;
    tv_buffer_append(topic, &match, sizeof match);
    for (unsigned i = 0; side != NULL && i < side->by.count; i++) {
        uint32_t cell = tv_journal_cell_at(journal, row, side->by.at[i]);
        const TvValue *value = &tv_logged_cell(journal, cell)->imported;
        is_whole &= value->kind != TV_NULL;
        tv_spell_key(topic, value, 1);
        tv_buffer_append_byte(topic, ',');
    }
    return is_whole;
}

static void match_rows(const TvCorrections *corrections)
{
    g_auto(TvKeyTable) topics = {0};
    g_auto(TvBuffer) topic = {0};
    for (uint32_t row = 1; corrections->matches != NULL && corrections->matches->len > 0 &&
                           row < corrections->journal->rows->len;
         row++) {
        if (!spell_topic(corrections, row, &topic))
            continue;
        TvCode code = tv_code_of_bytes(topic.data, topic.length);
        tv_key_table_reserve(&topics, 1);
        uint32_t *first = tv_key_table_put(&topics, code, tv_code_hash(code));
        tv_logged_row(corrections->journal, row)->topic = *first = *first != 0 ? *first : row;
    }
}

static double find_trust(const GArray *trust, const char *name)
{
    for (unsigned i = 0; i < trust->len; i++)
        if (tv_names_alike(g_array_index(trust, TvTrust, i).name, name))
            return g_array_index(trust, TvTrust, i).weight;
    return 0;
}

static void resolve(TvCorrections *corrections)
{
    const TvCurationSpec *spec = corrections->spec;
    const TvJournal *journal = corrections->journal;
    g_autofree double *users = g_new0(double, journal->users->len);
    g_autofree double *sources = g_new0(double, journal->tables->len);
    for (uint32_t i = 1; i < journal->users->len; i++)
        users[i] = find_trust(spec->user_trust, journal->users->pdata[i]);
    for (uint32_t i = 1; i < journal->tables->len; i++)
        sources[i] = find_trust(spec->source_trust, tv_logged_table(journal, i)->source);
    g_clear_pointer(&corrections->outcome, tv_outcome_free);
    corrections->outcome =
        tv_resolve(journal, &(TvPolicy){spec->policy, corrections->user,
                                        corrections->sees_own_pending, users, sources});
}

static bool look_up(const TvCorrections *corrections, GError **error)
{
    /* This pass only asks for the cells that a later one needs. */
    match_rows(corrections);
    return tv_journal_look_up(corrections->journal, corrections->context, error);
}

static bool extend_excerpt(TvCorrections *corrections, GError **error)
{
    TvLogExcerpt *excerpt = corrections->excerpt;
    if (excerpt == NULL)
        return true;
    uint32_t followed = excerpt->next_operation;
    if (!tv_log_excerpt_extend(excerpt, error))
        return false;
    corrections->has_unplaced |= excerpt->next_operation > followed;
    return !excerpt->is_too_long || tv_corrections_read_log(corrections, error);
}

static bool place_operations(TvCorrections *corrections, GError **error)
{
    if (!corrections->has_unplaced)
        return true;
    corrections->has_unplaced = false;
    return tv_respell_operations(corrections->journal, corrections->context, error) &&
           tv_journal_rekey(corrections->journal, corrections->context, error) &&
           look_up(corrections, error);
}

bool tv_corrections_refresh(TvCorrections *corrections, GError **error)
{
    TvJournal *journal = corrections->journal;
    bool looks_wide = corrections->advises || tv_curation_spec_looks_wide(corrections->spec);
    if (looks_wide && !tv_corrections_bind_matches(corrections, error))
        return false;
    do {
        if (!extend_excerpt(corrections, error) || !look_up(corrections, error) ||
            !place_operations(corrections, error))
            return false;
    } while (corrections->excerpt != NULL && !tv_log_excerpt_is_whole(corrections->excerpt));
    if (corrections->outcome && corrections->outcome->operation_count == journal->operations->len)
        return true;
    match_rows(corrections);
    if (looks_wide && !tv_rules_check(corrections->spec, corrections->matches, journal, error))
        return false;
    resolve(corrections);
    return true;
}

bool tv_corrections_apply(TvCorrections *corrections, TvViewExpander expand, GError **error)
{
    const TvJournal *journal = corrections->journal;
    if (!tv_corrections_refresh(corrections, error))
        return false;
    g_autoptr(GPtrArray) corrected = g_ptr_array_new();
    for (uint32_t i = 1; i < journal->tables->len; i++) {
        TvTable *table = tv_logged_table(journal, i)->table;
        if (table != NULL && tv_journal_find_table(journal, table) == i &&
            tv_overlay_install(journal, corrections->outcome, i))
            g_ptr_array_add(corrected, table);
    }
    return tv_views_correct(journal->catalog, corrected, expand, error);
}

static bool is_listed(const char *name, const char *const *names)
{
    while (*names != NULL && !tv_names_alike(*names, name))
        names++;
    return *names != NULL;
}

void tv_corrections_warn(const TvCorrections *corrections, const char *const *closed)
{
    const TvJournal *journal = corrections->journal;
    g_autofree uint32_t *counts = g_new0(uint32_t, journal->tables->len);
    for (uint32_t i = 1; i < corrections->outcome->operation_count; i++) {
        TvStatus status = corrections->outcome->fates[i].status;
        if (status == TV_STATUS_STALE || status == TV_STATUS_SUSPENDED)
            counts[tv_row_of_cell(journal, tv_operation(journal, i)->target)->table]++;
    }
    for (uint32_t i = 1; i < journal->tables->len; i++) {
        const TvLoggedTable *table = tv_logged_table(journal, i);
        if (counts[i] == 0 || is_listed(table->source, closed))
            continue;
        g_autofree char *count = tv_text_count(counts[i]);
        tv_context_note(corrections->context,
                        "%s correction%s of %s.%s %s stale and not applied, since the source has "
                        "changed; \"transvase curate status\" tells how",
                        count, counts[i] == 1 ? "" : "s", table->source, table->name,
                        counts[i] == 1 ? "is" : "are");
    }
}
