/* A fact's part of the Alloy model. */
#include "check/alloy.h"

/* For each reference to a declared dimension: `text` about it, then `more` about the dimension. */
static void write_references(TvAlloy *alloy, const char *text, const char *more)
{
    for (unsigned i = 0; i < alloy->star->lead_count; i++) {
        const TvEtlField *field = &alloy->star->fields[i];
        if (field->dimension != NULL) {
            tv_alloy_write(alloy, field, text);
            tv_alloy_write(alloy, field->dimension, more);
        }
    }
}

static void write_tables(TvAlloy *alloy)
{
    tv_alloy_write(alloy, NULL, "one sig Resolved_$ {\n");
    write_references(alloy, "  var key__@: Key_$ -> lone Surrogate,\n", "");
    tv_alloy_write(alloy, NULL, "  var rows: set Key_$\n}\none sig fact_$ {\n");
    write_references(alloy, "  var key__@: Key_$ -> lone Surrogate,\n", "");
    tv_alloy_write(alloy, NULL,
                   "  var rows: Key_$ -> lone Row_$,\n"
                   "  var past: Key_$ -> Row_$,\n"
                   "  var gone: set Key_$\n}\n\n"
                   "pred keys_unchanged_$ {\n");
    write_references(alloy, "  Resolved_$.key__@' = Resolved_$.key__@\n", "");
    tv_alloy_write(alloy, NULL,
                   "}\npred table_unchanged_$ {\n"
                   "  fact_$.rows' = fact_$.rows and fact_$.past' = fact_$.past\n"
                   "  fact_$.gone' = fact_$.gone\n");
    write_references(alloy, "  fact_$.key__@' = fact_$.key__@\n", "");
    tv_alloy_write(alloy, NULL, "}\n\n");
}

static void write_lookup(TvAlloy *alloy, unsigned reference)
{
    const TvStar *star = alloy->star;
    const TvEtlField *field = &star->fields[reference];
    tv_alloy_write(alloy, field,
                   "fun find__@[k: Key_$]: set Surrogate {\n  let given = "
                   "read_$[k].cleaned.@ |\n");
    if (tv_alloy_is_by_identity(star, reference)) {
        tv_alloy_write(alloy, field->dimension, "    entity_@[given]\n}\n");
        return;
    }
    tv_alloy_write(alloy, field->dimension, "    Mapping_@.rows[given & of_@[k.feed.(none -> none");
    for (unsigned i = 0; i < star->feeds->len; i++) {
        const TvFeed *feed = star->feeds->pdata[i];
        if (feed->fields[reference].keys_of != NULL) {
            tv_alloy_write(alloy, feed, "\n      + @ -> ");
            tv_alloy_write(alloy, feed->fields[reference].keys_of, "@");
        }
    }
    tv_alloy_write(alloy, NULL, ")]]\n}\n");
}

static void write_resolving(TvAlloy *alloy)
{
    for (unsigned i = 0; i < alloy->star->lead_count; i++)
        if (alloy->star->fields[i].dimension != NULL)
            write_lookup(alloy, i);
    tv_alloy_write(alloy, NULL, "pred acceptable_$[k: Key_$] {\n");
    write_references(alloy, "  some read_$[k].cleaned.@ implies some find__@[k]\n", "");
    if (alloy->star->spec->on_change == TV_ON_CHANGE_QUARANTINE)
        tv_alloy_write(alloy, NULL, "  no read_$[k] or fact_$.rows[k] in read_$[k].cleaned\n");
    tv_alloy_write(
        alloy, NULL,
        "}\n\npred resolving_$[f: Feed_$] {\n"
        "  let batch = Screened_$.rows & of_$[f], good = { k: batch | acceptable_$[k] } {\n"
        "    Screened_$.rows' = Screened_$.rows - batch\n"
        "    Resolved_$.rows' = Resolved_$.rows + good\n"
        "    quarantine_$.rows' = quarantine_$.rows + (batch - good)\n");
    write_references(alloy,
                     "    all k: Key_$ | Resolved_$.key__@'[k] =\n"
                     "      (k in good implies find__@[k] else Resolved_$.key__@[k])\n",
                     "");
    tv_alloy_write(alloy, NULL, "  }\n");
    tv_alloy_write_frame(alloy, "Screened Resolved quarantine keys");
    tv_alloy_write(alloy, NULL, "}\n\n");
}

static void write_loading(TvAlloy *alloy)
{
    const TvStarSpec *spec = alloy->star->spec;
    tv_alloy_write(
        alloy, NULL,
        "pred loading_$[f: Feed_$] {\n"
        "  let batch = Resolved_$.rows & of_$[f], deleted = batch - Source_$.rows.Row_$,\n");
    tv_alloy_write(alloy, NULL,
                   spec->removes_deleted ? "      written = batch {\n"
                                         : "      written = batch - deleted {\n");
    tv_alloy_write(
        alloy, NULL,
        "    Resolved_$.rows' = Resolved_$.rows - batch\n"
        "    all k: Key_$ {\n"
        "      Snapshot_$.rows'[k] = (k in batch implies read_$[k] else taken_$[k])\n"
        "      fact_$.rows'[k] = (k in written implies read_$[k].cleaned else fact_$.rows[k])\n");
    write_references(alloy,
                     "      fact_$.key__@'[k] =\n"
                     "        (k in written implies Resolved_$.key__@[k] else fact_$.key__@[k])\n",
                     "");
    tv_alloy_write(alloy, NULL,
                   "    }\n"
                   "    fact_$.gone' = (fact_$.gone - batch + deleted) & fact_$.rows'.Row_$\n"
                   "    fact_$.past' = fact_$.past");
    if (spec->on_change == TV_ON_CHANGE_HISTORY)
        tv_alloy_write(alloy, NULL, " + (fact_$.rows - fact_$.rows')");
    tv_alloy_write(alloy, NULL, "\n  }\n");
    tv_alloy_write_frame(alloy, "Resolved Snapshot table");
    tv_alloy_write(alloy, NULL, "}\n\n");
}

static void write_consistency(TvAlloy *alloy)
{
    tv_alloy_write(alloy, NULL,
                   "pred empty_$ {\n"
                   "  no Snapshot_$.rows and no quarantine_$.rows\n"
                   "  no fact_$.rows and no fact_$.past and no fact_$.gone\n");
    write_references(alloy, "  no fact_$.key__@\n", "");
    tv_alloy_write(alloy, NULL,
                   "}\n\npred consistent_$ {\n"
                   "  Snapshot_$.rows.Row_$ = fact_$.rows.Row_$ - fact_$.gone\n"
                   "  all k: Snapshot_$.rows.Row_$ |\n"
                   "    valid_$[taken_$[k]] and fact_$.rows[k] = taken_$[k].cleaned\n");
    write_references(
        alloy,
        "  all k: fact_$.rows.Row_$ | some fact_$.rows[k].@ iff some fact_$.key__@[k]\n"
        "  fact_$.key__@[Key_$] in ",
        "dim_@.rows\n");
    tv_alloy_write(alloy, NULL, "}\n\npred on_course_$ {\n  no Resolved_$.rows & invalid_$\n");
    write_references(alloy,
                     "  all k: Resolved_$.rows | some read_$[k].cleaned.@ iff some "
                     "Resolved_$.key__@[k]\n"
                     "  Resolved_$.key__@[Resolved_$.rows] in ",
                     "dim_@.rows\n");
    tv_alloy_write(alloy, NULL, "}\n\n");
}

static void write_promises(TvAlloy *alloy)
{
    const TvStarSpec *spec = alloy->star->spec;
    tv_alloy_write(alloy, NULL,
                   "pred complete_$ {\n"
                   "  all k: Source_$.rows.Row_$ - quarantine_$.rows |\n"
                   "    fact_$.rows[k] = read_$[k].cleaned and k not in fact_$.gone\n}\n\n"
                   "pred keeps_data_$ {\n"
                   "  fact_$.past in fact_$.past'\n");
    tv_alloy_write(alloy, NULL,
                   spec->removes_deleted
                       ? "  fact_$.rows.Row_$ & Source_$.rows.Row_$ in fact_$.rows'.Row_$\n"
                       : "  fact_$.rows.Row_$ in fact_$.rows'.Row_$\n");
    if (spec->on_change == TV_ON_CHANGE_HISTORY)
        tv_alloy_write(alloy, NULL, "  fact_$.rows in fact_$.rows' + fact_$.past'\n");
    tv_alloy_write(alloy, NULL, "}\n\n");
}

void tv_alloy_write_fact(TvAlloy *alloy)
{
    write_tables(alloy);
    write_resolving(alloy);
    write_loading(alloy);
    write_consistency(alloy);
    write_promises(alloy);
}
