/* A dimension's part of the Alloy model. */
#include "check/alloy.h"

typedef bool (*Filter)(const TvEtlField *field);

static bool is_identity(const TvEtlField *field)
{
    return field->role == TV_ROLE_IDENTITY;
}

static bool is_attribute(const TvEtlField *field)
{
    return field->role == TV_ROLE_ATTRIBUTE;
}

static bool is_column(const TvEtlField *field)
{
    return is_identity(field) || is_attribute(field);
}

static bool has_default(const TvEtlField *field)
{
    return is_attribute(field) && field->fallback != NULL;
}

static bool lacks_default(const TvEtlField *field)
{
    return is_attribute(field) && field->fallback == NULL;
}

static bool keeps_past(const TvEtlField *field)
{
    return is_attribute(field) && field->change_type > 1;
}

static bool keeps_previous(const TvEtlField *field)
{
    return is_attribute(field) && field->change_type == 3;
}

static bool keeps_history(const TvEtlField *field)
{
    return keeps_past(field) && !keeps_previous(field);
}

static void write_each(TvAlloy *alloy, Filter filter, const char *text)
{
    for (unsigned i = 0; i < alloy->star->field_count; i++)
        if (filter(&alloy->star->fields[i]))
            tv_alloy_write(alloy, &alloy->star->fields[i], text);
}

static void write_tables(TvAlloy *alloy)
{
    tv_alloy_write(alloy, NULL,
                   "-- A key keeps its mapping when its row is deleted.\n"
                   "one sig Mapping_$ { var rows: Key_$ -> lone Surrogate }\n"
                   "-- Each entity, with a row that has its identity.\n"
                   "one sig Entities_$ { var rows: Surrogate -> lone Row_$ }\n"
                   "one sig Changed_$ { var rows: set Surrogate }\n"
                   "one sig dim_$ {\n");
    write_each(alloy, is_column, "  var @: Surrogate -> lone Value,\n");
    write_each(alloy, keeps_past, "  var past__@: Surrogate -> Value,\n");
    tv_alloy_write(alloy, NULL,
                   "  var rows: set Surrogate\n}\n\n"
                   "pred keys_unchanged_$ {\n"
                   "  Mapping_$.rows' = Mapping_$.rows and Entities_$.rows' = Entities_$.rows\n}\n"
                   "pred table_unchanged_$ {\n  dim_$.rows' = dim_$.rows\n");
    write_each(alloy, is_column, "  dim_$.@' = dim_$.@\n");
    write_each(alloy, keeps_past, "  dim_$.past__@' = dim_$.past__@\n");
    tv_alloy_write(alloy, NULL, "}\n\npred alike_$[a, b: set Row_$] {\n  some a and some b\n");
    write_each(alloy, is_identity, "  a.cleaned.@ = b.cleaned.@\n");
    tv_alloy_write(alloy, NULL,
                   "}\n"
                   "fun entity_$[r: set Row_$]: set Surrogate {\n"
                   "  { s: Surrogate | alike_$[Entities_$.rows[s], r] }\n}\n"
                   "fun holders_$[s: Surrogate]: set Row_$ {\n"
                   "  Snapshot_$.rows[Mapping_$.rows.s].cleaned\n}\n\n");
}

static void write_conciliation(TvAlloy *alloy)
{
    tv_alloy_write(
        alloy, NULL,
        "-- Identities are released, then claimed: by the holder, or else by the lowest key.\n"
        "pred holds_$[k: Key_$] {\n"
        "  some taken_$[k] and (k in Screened_$.rows implies alike_$[read_$[k], taken_$[k]])\n}\n"
        "fun claims_$: set Key_$ { Screened_$.rows & Source_$.rows.Row_$ }\n"
        "fun winners_$: set Key_$ {\n"
        "  { k: claims_$ | holds_$[k] or no rival: of_$[k.feed] - k |\n"
        "    (holds_$[rival] and alike_$[taken_$[rival], read_$[k]]) or\n"
        "    (rival in claims_$ and order_$/lt[rival, k] and alike_$[read_$[rival], read_$[k]]) }\n"
        "}\n\n"
        "pred conciliating_$ {\n"
        "  no Screened_$.rows'\n"
        "  quarantine_$.rows' = quarantine_$.rows + (claims_$ - winners_$)\n"
        "  Snapshot_$.rows' =\n"
        "    ((Key_$ - Screened_$.rows) <: Snapshot_$.rows) + (winners_$ <: Source_$.rows)\n"
        "  Entities_$.rows in Entities_$.rows'\n"
        "  all s: Surrogate | let new = Entities_$.rows'[s] - Entities_$.rows[s] |\n"
        "    some new implies new in Source_$.rows[winners_$] and no entity_$[new]\n"
        "  (Key_$ - winners_$) <: Mapping_$.rows' = (Key_$ - winners_$) <: Mapping_$.rows\n"
        "  all k: winners_$ | one Mapping_$.rows'[k] and\n"
        "    Mapping_$.rows'[k] = { s: Surrogate | alike_$[Entities_$.rows'[s], read_$[k]] }\n"
        "  Changed_$.rows' = Changed_$.rows + (Mapping_$.rows + "
        "Mapping_$.rows')[Screened_$.rows]\n");
    tv_alloy_write_frame(alloy, "Screened quarantine Snapshot keys Changed");
    tv_alloy_write(alloy, NULL, "}\n\n");
}

static void write_loading(TvAlloy *alloy)
{
    tv_alloy_write(alloy, NULL,
                   "-- A known value beats NULL, and a default fills what no feed gives.\n"
                   "pred up_to_date_$[s: Surrogate] {\n");
    write_each(alloy, is_attribute,
               "  some holders_$[s].@ implies\n"
               "    one dim_$.@[s] and dim_$.@[s] in holders_$[s].@\n");
    write_each(alloy, lacks_default, "  no holders_$[s].@ implies no dim_$.@[s]\n");
    write_each(alloy, has_default, "  one dim_$.@[s]\n");
    tv_alloy_write(alloy, NULL,
                   "}\n\npred loading_$ {\n"
                   "  no Changed_$.rows'\n"
                   "  dim_$.rows' = dim_$.rows + Changed_$.rows\n"
                   "  all s: Surrogate {\n");
    write_each(
        alloy, is_identity,
        "    dim_$.@'[s] =\n"
        "      (s in Changed_$.rows implies Entities_$.rows[s].cleaned.@ else dim_$.@[s])\n");
    tv_alloy_write(alloy, NULL,
                   "    s in Changed_$.rows and some holders_$[s] implies after up_to_date_$[s] "
                   "else {\n");
    write_each(alloy, is_attribute, "      dim_$.@'[s] = dim_$.@[s]\n");
    tv_alloy_write(alloy, NULL, "    }\n");
    write_each(alloy, keeps_previous,
               "    dim_$.past__@'[s] =\n"
               "      (dim_$.@'[s] = dim_$.@[s] implies dim_$.past__@[s] else dim_$.@[s])\n");
    write_each(alloy, keeps_history,
               "    dim_$.past__@'[s] = dim_$.past__@[s] + (dim_$.@[s] - dim_$.@'[s])\n");
    tv_alloy_write(alloy, NULL, "  }\n");
    tv_alloy_write_frame(alloy, "Changed table");
    tv_alloy_write(alloy, NULL, "}\n\n");
}

static void write_consistency(TvAlloy *alloy)
{
    tv_alloy_write(alloy, NULL,
                   "pred empty_$ {\n"
                   "  no Snapshot_$.rows and no Mapping_$.rows and no Entities_$.rows\n"
                   "  no quarantine_$.rows and no Changed_$.rows and no dim_$.rows\n");
    write_each(alloy, is_column, "  no dim_$.@\n");
    write_each(alloy, keeps_past, "  no dim_$.past__@\n");
    tv_alloy_write(
        alloy, NULL,
        "}\n\npred consistent_$ {\n"
        "  all disj s, t: Surrogate | not alike_$[Entities_$.rows[s], Entities_$.rows[t]]\n"
        "  Entities_$.rows.Row_$ = dim_$.rows + Changed_$.rows\n"
        "  Mapping_$.rows[Key_$] in Entities_$.rows.Row_$\n"
        "  all k: Snapshot_$.rows.Row_$ {\n"
        "    valid_$[taken_$[k]] and one Mapping_$.rows[k]\n"
        "    Mapping_$.rows[k] = entity_$[taken_$[k]]\n"
        "    no twin: of_$[k.feed] - k | alike_$[taken_$[twin], taken_$[k]]\n"
        "  }\n"
        "  all s: dim_$.rows {\n"
        "    s not in Changed_$.rows and some holders_$[s] implies up_to_date_$[s]\n");
    write_each(alloy, is_identity, "    dim_$.@[s] = Entities_$.rows[s].cleaned.@\n");
    tv_alloy_write(alloy, NULL, "  }\n}\n\n");
}

static void write_promises(TvAlloy *alloy)
{
    tv_alloy_write(alloy, tv_alloy_task(alloy, TV_TASK_CONCILIATE, NULL),
                   "pred on_course_$ {\n  some Changed_$.rows implies @ in Done and ");
    tv_alloy_write(alloy, tv_alloy_task(alloy, TV_TASK_LOAD_DIMENSION, NULL),
                   "@ not in Done\n}\n\n"
                   "pred complete_$ {\n"
                   "  all k: Source_$.rows.Row_$ - quarantine_$.rows |\n"
                   "    one s: dim_$.rows | s = Mapping_$.rows[k] and up_to_date_$[s] and\n"
                   "      read_$[k].cleaned in holders_$[s]\n}\n\n"
                   "pred keeps_data_$ {\n"
                   "  dim_$.rows in dim_$.rows'\n"
                   "  Mapping_$.rows.Surrogate in Mapping_$.rows'.Surrogate\n");
    write_each(alloy, is_identity, "  dim_$.rows <: dim_$.@' = dim_$.rows <: dim_$.@\n");
    write_each(alloy, keeps_past, "  dim_$.@ in dim_$.@' + dim_$.past__@'\n");
    write_each(alloy, keeps_history, "  dim_$.past__@ in dim_$.past__@'\n");
    tv_alloy_write(alloy, NULL, "}\n\n");
}

void tv_alloy_write_dimension(TvAlloy *alloy)
{
    write_tables(alloy);
    write_conciliation(alloy);
    write_loading(alloy);
    write_consistency(alloy);
    write_promises(alloy);
}
