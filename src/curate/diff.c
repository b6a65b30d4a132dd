#include "curate/diff.h"

#include "curate/address.h"
#include "curate/overlay.h"
#include "curate/spelling.h"
#include "format/report_value.h"
#include "model/packed_row.h"
#include "model/value_text.h"

typedef struct Member Member;
struct Member {
    Member *next;
    unsigned side;
    uint32_t size; /* of the values */
    char packed[]; /* the values of `by`, then of the compared columns, and then the key */
};

enum { AHEAD = 16 };

/* The rows of all sides that have the same `by` values. */
typedef struct {
    Member *first;
    Member *last;
} Group;

typedef struct {
    Member *member;
    TvCode code;
    bool has_null; /* among the `by` values, and so it matches nothing */
} Waiting;

typedef struct {
    const GArray *sides; /* TvMatchSide */
    unsigned by_count;
    GPtrArray *names; /* const char *: of `by`, then of the compared columns */
    int *positions;   /* by side and name; -1 where the side lacks it */
    uint32_t *tables; /* by side: its logged table */
    unsigned side;    /* that is being read */
    GArray *groups;
    TvValue *values; /* of one member, and then its key */
    TvValue *seen;   /* by name, in the group that is compared: the last value */
    bool *is_seen;
    bool *differs;
    Waiting waiting[AHEAD]; /* while their slots are fetched */
    size_t read;
    TvKeyTable index;
    TvBuffer scratch;
    TvArena arena;
} Diff;

static void diff_clear(Diff *diff)
{
    g_ptr_array_unref(diff->names);
    g_free(diff->positions);
    g_free(diff->tables);
    g_free(diff->values);
    g_free(diff->seen);
    g_free(diff->is_seen);
    g_free(diff->differs);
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

/* They last until the next call. */
static const TvValue *values_of(const Diff *diff, const Member *member)
{
    tv_row_unpack(member->packed, diff->values, diff->names->len + 1);
    return diff->values;
}

static TvValue key_of(const Member *member)
{
    TvValue key;
    tv_value_unpack(member->packed + member->size, &key);
    return key;
}

static void join_group(Diff *diff, const Waiting *row)
{
    if (row->member == NULL)
        return;
    tv_key_table_reserve(&diff->index, 1);
    uint32_t *number = tv_key_table_put(&diff->index, row->code, tv_code_hash(row->code));
    if (*number == 0 || row->has_null)
        *number = g_array_append_vals(diff->groups, &(Group){0}, 1)->len;
    Group *group = &g_array_index(diff->groups, Group, *number - 1);
    *(group->last != NULL ? &group->last->next : &group->first) = row->member;
    group->last = row->member;
}

static Member *new_member(Diff *diff, TvValue key, const TvValue *values)
{
    TvBuffer *packed = &diff->scratch;
    packed->length = 0;
    for (unsigned i = 0; i < diff->names->len; i++)
        diff->values[i] = *position_of(diff, diff->side, i) >= 0 ? *values++ : tv_null();
    tv_row_pack(packed, diff->values, diff->names->len);
    uint32_t size = (uint32_t)packed->length;
    tv_row_pack(packed, &key, 1);
    Member *member = tv_arena_alloc(&diff->arena, sizeof *member + packed->length);
    *member = (Member){NULL, diff->side, size};
    memcpy(member->packed, packed->data, packed->length);
    return member;
}

static void add_row(void *data, TvValue key, const TvValue *values)
{
    Diff *diff = data;
    Waiting *row = &diff->waiting[diff->read++ % AHEAD];
    join_group(diff, row);
    *row = (Waiting){new_member(diff, key, values)};
    for (unsigned i = 0; i < diff->by_count; i++)
        row->has_null |= values[i].kind == TV_NULL;
    diff->scratch.length = 0;
    tv_spell_key(&diff->scratch, values, diff->by_count);
    row->code = tv_code_of_bytes(diff->scratch.data, diff->scratch.length);
    TV_KEY_TABLE_PREFETCH(&diff->index, tv_code_hash(row->code));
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
    diff->values = g_new0(TvValue, diff->names->len + 1);
    diff->seen = g_new0(TvValue, diff->names->len);
    diff->is_seen = g_new0(bool, diff->names->len);
    diff->differs = g_new0(bool, diff->names->len);
    tv_key_table_reserve(&diff->index, side_at(diff, 0)->table->estimated_rows + 1);
    for (diff->side = 0; diff->side < diff->sides->len; diff->side++) {
        g_auto(TvColumns) columns = {0};
        for (unsigned i = 0; i < diff->names->len; i++)
            if (*position_of(diff, diff->side, i) >= 0)
                tv_columns_add(&columns, (unsigned)*position_of(diff, diff->side, i));
        if (!tv_overlay_visit(corrections->journal, corrections->outcome, diff->tables[diff->side],
                              columns, add_row, diff, error))
            return false;
    }
    for (size_t i = 0; i < AHEAD; i++)
        join_group(diff, &diff->waiting[diff->read++ % AHEAD]);
    return true;
}

/* Sets `diff->differs` for each compared column, and returns whether any does. */
static bool compare_members(const Diff *diff, const Group *group)
{
    bool any = false;
    memset(diff->differs, 0, diff->names->len);
    bool *has_value = memset(diff->is_seen, 0, diff->names->len);
    for (const Member *member = group->first; member != NULL; member = member->next) {
        const TvValue *values = values_of(diff, member);
        for (unsigned i = diff->by_count; i < diff->names->len; i++) {
            if (*position_of(diff, member->side, i) < 0)
                continue;
            diff->differs[i] |= has_value[i] && !tv_values_agree(&diff->seen[i], &values[i]);
            any |= diff->differs[i];
            diff->seen[i] = values[i];
            has_value[i] = true;
        }
    }
    return any;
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
    const TvValue *all = values_of(diff, member);
    for (unsigned i = from; i < to; i++)
        if (*position_of(diff, member->side, i) >= 0)
            json_object_set_new(values, diff->names->pdata[i], tv_value_to_json(&all[i]));
    return values;
}

/* The group must be the last that was compared. */
static json_t *group_json(const Diff *diff, const TvJournal *journal, const Group *group)
{
    json_t *sides = json_array();
    json_t *differing = json_array();
    json_t *missing = json_array();
    for (const Member *member = group->first; member != NULL; member = member->next) {
        g_autofree char *key = tv_address_key_text(
            tv_logged_table(journal, diff->tables[member->side]), key_of(member));
        json_array_append_new(
            sides, json_pack("{so so so}", "table", side_name(diff, member->side), "key",
                             tv_json_text(key), "values",
                             values_json(diff, member, diff->by_count, diff->names->len)));
    }
    for (unsigned i = diff->by_count; i < diff->names->len; i++)
        if (diff->differs[i])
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
    g_autofree char *by = tv_values_describe(values_of(diff, group->first), diff->by_count);
    tv_grid_add(grid, "%s", name == 0 ? by : "");
    tv_grid_add(grid, "%s", name == 0 ? "(key)" : (const char *)diff->names->pdata[name]);
    for (unsigned side = 0; side < diff->sides->len; side++) {
        g_autoptr(GString) text =
            g_string_new(name == 0 && !member_of(group, side) ? "(no row)" : "");
        for (const Member *member = member_of(group, side);
             member != NULL && member->side == side && *position_of(diff, side, name) >= 0;
             member = member->next) {
            g_autofree char *shown =
                name == 0 ? tv_address_key_text(tv_logged_table(journal, diff->tables[side]),
                                                key_of(member))
                          : tv_values_describe(&values_of(diff, member)[name], 1);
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
    if (compare_members(diff, group))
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
    g_autofree uint8_t *verdicts = g_new(uint8_t, diff->groups->len + 1);
    for (guint i = 0; i < diff->groups->len; i++)
        counts[verdicts[i] = (uint8_t)judge(diff, &g_array_index(diff->groups, Group, i))]++;
    Verdict last = options->lists_all ? AGREEING : INCOMPLETE;
    for (Verdict verdict = DIFFERING; verdict <= last; verdict++) {
        for (guint i = 0; i < diff->groups->len; i++) {
            const Group *group = &g_array_index(diff->groups, Group, i);
            if (verdicts[i] != verdict)
                continue;
            compare_members(diff, group);
            if (listed < options->limits.members)
                json_array_append_new(rows, group_json(diff, journal, group));
            if (listed++ >= options->limits.lines)
                continue;
            grid = grid != NULL ? grid : start_table(diff, report);
            add_line(diff, journal, group, 0, grid);
            for (unsigned name = diff->by_count; name < diff->names->len; name++)
                if (options->lists_all || diff->differs[name])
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
