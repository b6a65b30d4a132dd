#include "curate/diff.h"

#include "curate/address.h"
#include "curate/overlay.h"
#include "curate/spelling.h"
#include "format/report_value.h"
#include "model/value_text.h"

typedef struct Member Member;
struct Member {
    Member *next;
    unsigned side;
    TvValue key;
    TvValue values[]; /* of `by`, then of the compared columns */
};

/* The rows of all sides that have the same `by` values. */
typedef struct {
    Member *first;
    Member *last;
} Group;

typedef struct {
    const GArray *sides; /* TvMatchSide */
    unsigned by_count;
    GPtrArray *names; /* const char *: of `by`, then of the compared columns */
    int *positions;   /* by side and name; -1 where the side lacks it */
    uint32_t *tables; /* by side: its logged table */
    unsigned side;    /* that is being read */
    GArray *groups;
    TvKeyTable index;
    TvBuffer scratch;
    TvArena arena;
} Diff;

static void diff_clear(Diff *diff)
{
    g_ptr_array_unref(diff->names);
    g_free(diff->positions);
    g_free(diff->tables);
    g_array_unref(diff->groups);
    tv_key_table_clear(&diff->index);
    tv_buffer_clear(&diff->scratch);
    tv_arena_clear(&diff->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Diff, diff_clear)

static const TvMatchSide *side_at(const Diff *diff, unsigned side)
{
    return &g_array_index(diff->sides, TvMatchSide, side);
}

static int *position_of(const Diff *diff, unsigned side, unsigned name)
{
    return &diff->positions[(size_t)side * diff->names->len + name];
}

/* Each source numbers its rows in its own way, so keys are not compared. */
static int find_compared(const Diff *diff, const TvJournal *journal, unsigned side,
                         const char *name)
{
    int column = tv_table_find_column(side_at(diff, side)->table, name, NULL);
    bool is_key =
        tv_columns_contain(tv_logged_table(journal, diff->tables[side])->key, (unsigned)column) ||
        tv_columns_contain(side_at(diff, side)->by, (unsigned)column);
    return is_key ? -1 : column;
}

static void choose_columns(Diff *diff, const TvJournal *journal)
{
    for (unsigned i = 0; i < diff->by_count; i++)
        g_ptr_array_add(diff->names,
                        side_at(diff, 0)->table->columns[side_at(diff, 0)->by.at[i]].name);
    for (unsigned side = 0; side < diff->sides->len; side++) {
        const TvTable *table = side_at(diff, side)->table;
        for (const TvColumn *column = table->columns; column < table->columns + table->column_count;
             column++) {
            unsigned holders[2] = {0}; /* before this side, and from it on */
            for (unsigned other = 0; other < diff->sides->len; other++)
                holders[other >= side] += find_compared(diff, journal, other, column->name) >= 0;
            if (holders[0] == 0 && holders[1] >= 2 &&
                find_compared(diff, journal, side, column->name) >= 0)
                g_ptr_array_add(diff->names, column->name);
        }
    }
    diff->positions = g_new(int, (size_t)diff->sides->len * diff->names->len);
    for (unsigned side = 0; side < diff->sides->len; side++)
        for (unsigned i = 0; i < diff->names->len; i++)
            *position_of(diff, side, i) =
                i < diff->by_count ? (int)side_at(diff, side)->by.at[i]
                                   : find_compared(diff, journal, side, diff->names->pdata[i]);
}

/* A NULL among the `by` values matches nothing. */
static Group *find_group(Diff *diff, const TvValue *values)
{
    bool has_null = false;
    for (unsigned i = 0; i < diff->by_count; i++)
        has_null |= values[i].kind == TV_NULL;
    diff->scratch.length = 0;
    tv_spell_key(&diff->scratch, values, diff->by_count);
    TvCode code = tv_code_of_bytes(diff->scratch.data, diff->scratch.length);
    tv_key_table_reserve(&diff->index, 1);
    uint32_t *number = tv_key_table_put(&diff->index, code, tv_code_hash(code));
    if (*number == 0 || has_null)
        *number = g_array_append_vals(diff->groups, &(Group){0}, 1)->len;
    return &g_array_index(diff->groups, Group, *number - 1);
}

static void add_row(void *data, TvValue key, const TvValue *values)
{
    Diff *diff = data;
    Group *group = find_group(diff, values);
    Member *member =
        tv_arena_alloc(&diff->arena, sizeof *member + diff->names->len * sizeof(TvValue));
    *member = (Member){NULL, diff->side, tv_value_copy(key, &diff->arena)};
    for (unsigned i = 0; i < diff->names->len; i++)
        member->values[i] = *position_of(diff, diff->side, i) >= 0
                                ? tv_value_copy(*values++, &diff->arena)
                                : tv_null();
    *(group->last != NULL ? &group->last->next : &group->first) = member;
    group->last = member;
}

static bool read_sides(Diff *diff, TvCorrections *corrections, GError **error)
{
    for (unsigned side = 0; side < diff->sides->len; side++) {
        diff->tables[side] =
            tv_address_logged_table(corrections, side_at(diff, side)->table, NULL, error);
        if (diff->tables[side] == 0)
            return false;
    }
    choose_columns(diff, corrections->journal);
    for (diff->side = 0; diff->side < diff->sides->len; diff->side++) {
        g_auto(TvColumns) columns = {0};
        for (unsigned i = 0; i < diff->names->len; i++)
            if (*position_of(diff, diff->side, i) >= 0)
                tv_columns_add(&columns, (unsigned)*position_of(diff, diff->side, i));
        if (!tv_overlay_visit(corrections->journal, corrections->outcome, diff->tables[diff->side],
                              columns, add_row, diff, error))
            return false;
    }
    return true;
}

static bool differs(const Diff *diff, const Group *group, unsigned name)
{
    const TvValue *first = NULL;
    for (const Member *member = group->first; member != NULL; member = member->next) {
        if (*position_of(diff, member->side, name) < 0)
            continue;
        if (first != NULL && !tv_values_agree(first, &member->values[name]))
            return true;
        first = &member->values[name];
    }
    return false;
}

static const Member *member_of(const Group *group, unsigned side)
{
    const Member *member = group->first;
    while (member != NULL && member->side != side)
        member = member->next;
    return member;
}

static json_t *side_name(const Diff *diff, unsigned side)
{
    const TvTable *table = side_at(diff, side)->table;
    g_autofree char *name = g_strconcat(table->source->name, ".", table->name, NULL);
    return tv_json_text(name);
}

static json_t *values_json(const Diff *diff, const Member *member, unsigned from, unsigned to)
{
    json_t *values = json_object();
    for (unsigned i = from; i < to; i++)
        if (*position_of(diff, member->side, i) >= 0)
            json_object_set_new(values, diff->names->pdata[i],
                                tv_value_to_json(&member->values[i]));
    return values;
}

static json_t *group_json(const Diff *diff, const TvJournal *journal, const Group *group)
{
    json_t *sides = json_array();
    json_t *differing = json_array();
    json_t *missing = json_array();
    for (const Member *member = group->first; member != NULL; member = member->next) {
        g_autofree char *key =
            tv_address_key_text(tv_logged_table(journal, diff->tables[member->side]), member->key);
        json_array_append_new(
            sides, json_pack("{so so so}", "table", side_name(diff, member->side), "key",
                             tv_json_text(key), "values",
                             values_json(diff, member, diff->by_count, diff->names->len)));
    }
    for (unsigned i = diff->by_count; i < diff->names->len; i++)
        if (differs(diff, group, i))
            json_array_append_new(differing, tv_json_text(diff->names->pdata[i]));
    for (unsigned side = 0; side < diff->sides->len; side++)
        if (member_of(group, side) == NULL)
            json_array_append_new(missing, side_name(diff, side));
    return json_pack("{so so so so}", "by", values_json(diff, group->first, 0, diff->by_count),
                     "sides", sides, "differing", differing, "missing", missing);
}

/* A name of `by` stands for the line of keys. */
static void add_line(const Diff *diff, const TvJournal *journal, const Group *group, unsigned name,
                     TvGrid *grid)
{
    g_autofree char *by = tv_values_describe(group->first->values, diff->by_count);
    tv_grid_add(grid, "%s", name == 0 ? by : "");
    tv_grid_add(grid, "%s", name == 0 ? "(key)" : (const char *)diff->names->pdata[name]);
    for (unsigned side = 0; side < diff->sides->len; side++) {
        g_autoptr(GString) text =
            g_string_new(name == 0 && !member_of(group, side) ? "(no row)" : "");
        for (const Member *member = member_of(group, side);
             member != NULL && member->side == side && *position_of(diff, side, name) >= 0;
             member = member->next) {
            g_autofree char *shown =
                name == 0
                    ? tv_address_key_text(tv_logged_table(journal, diff->tables[side]), member->key)
                    : tv_values_describe(&member->values[name], 1);
            g_string_append_printf(text, "%s%s", text->len > 0 ? " | " : "", shown);
        }
        tv_grid_add(grid, "%s", text->str);
    }
}

static TvGrid *start_table(const Diff *diff, TvReport *report)
{
    g_autofree char *by = tv_table_column_names(side_at(diff, 0)->table, side_at(diff, 0)->by);
    TvGrid *grid = tv_report_table(report, NULL, NULL);
    tv_grid_add_column(grid, by, false);
    tv_grid_add_column(grid, "column", false);
    for (unsigned side = 0; side < diff->sides->len; side++) {
        g_autoptr(json_t) name = side_name(diff, side);
        tv_grid_add_column(grid, json_string_value(name), false);
    }
    return grid;
}

typedef enum { DIFFERING, INCOMPLETE, AGREEING, VERDICT_COUNT } Verdict;

static Verdict judge(const Diff *diff, const Group *group)
{
    for (unsigned i = diff->by_count; i < diff->names->len; i++)
        if (differs(diff, group, i))
            return DIFFERING;
    for (unsigned side = 0; side < diff->sides->len; side++)
        if (member_of(group, side) == NULL)
            return INCOMPLETE;
    return AGREEING;
}

/* Rows that differ come first. Returns their JSON, and counts all in `counts`. */
static json_t *list_groups(const Diff *diff, const TvJournal *journal, const TvDiffOptions *options,
                           guint counts[VERDICT_COUNT], TvReport *report)
{
    json_t *rows = json_array();
    TvGrid *grid = NULL;
    guint listed = 0;
    for (Verdict verdict = DIFFERING; verdict < VERDICT_COUNT; verdict++) {
        for (guint i = 0; i < diff->groups->len; i++) {
            const Group *group = &g_array_index(diff->groups, Group, i);
            if (judge(diff, group) != verdict)
                continue;
            counts[verdict]++;
            if (verdict == AGREEING && !options->lists_all)
                continue;
            if (listed < options->limits.members)
                json_array_append_new(rows, group_json(diff, journal, group));
            if (listed++ >= options->limits.lines)
                continue;
            grid = grid != NULL ? grid : start_table(diff, report);
            add_line(diff, journal, group, 0, grid);
            for (unsigned name = diff->by_count; name < diff->names->len; name++)
                if (options->lists_all || differs(diff, group, name))
                    add_line(diff, journal, group, name, grid);
        }
    }
    tv_story_rest(report, listed, options->limits);
    return rows;
}

static json_t *names_json(const Diff *diff, unsigned from, unsigned to)
{
    json_t *names = json_array();
    for (unsigned i = from; i < to; i++)
        json_array_append_new(names, tv_json_text(diff->names->pdata[i]));
    return names;
}

json_t *tv_diff(TvCorrections *corrections, unsigned match, const TvDiffOptions *options,
                TvReport *report, GError **error)
{
    const TvMatchSpec *spec = &g_array_index(corrections->spec->matches, TvMatchSpec, match);
    g_auto(Diff) diff = {corrections->matches->pdata[match], spec->by->len, g_ptr_array_new(),
                         .tables = g_new0(uint32_t, spec->tables->len),
                         .groups = g_array_new(FALSE, FALSE, sizeof(Group))};
    if (!read_sides(&diff, corrections, error))
        return NULL;
    guint counts[VERDICT_COUNT] = {0};
    tv_report_heading(report, "%s", spec->name.text);
    json_t *rows = list_groups(&diff, corrections->journal, options, counts, report);
    tv_report_text(report, "Rows that differ: %u. Missing from a table: %u. Alike: %u.",
                   counts[DIFFERING], counts[INCOMPLETE], counts[AGREEING]);
    report->found_fault |= counts[DIFFERING] + counts[INCOMPLETE] > 0;
    json_t *tables = json_array();
    for (unsigned side = 0; side < diff.sides->len; side++)
        json_array_append_new(tables, side_name(&diff, side));
    return json_pack(
        "{so so so so so so so}", "tables", tables, "by", names_json(&diff, 0, diff.by_count),
        "columns", names_json(&diff, diff.by_count, diff.names->len), "differing",
        tv_json_count(counts[DIFFERING]), "incomplete", tv_json_count(counts[INCOMPLETE]),
        "agreeing", tv_json_count(counts[AGREEING]), "rows", rows);
}
