/* Every size is known in advance, so a record leaves a hole for each child, and all the holes of
 * one node are then filled together. That gives long runs of look-ups that can be prefetched. */
#include "nest/expand.h"

#include "model/digits.h"

enum { GROUPS_AHEAD = 24, RECORDS_AHEAD = 12, CACHE_LINE = 64 };

typedef struct {
    char *at;
    uint32_t group;
    uint32_t type_distance; /* in BSON: how far back the value's type byte is */
} Hole;

/* A record to write. Without `at`, it follows the one before it in the same array. */
typedef struct {
    const TvRecord *record;
    char *at;
    uint32_t type_distance;
} Member;

static inline void leave_hole(TvBench *bench, const TvStep *child, Hole hole)
{
    *(Hole *)tv_buffer_extend(&bench->holes[child->node->number], sizeof hole) = hole;
}

static inline char *write_document(const TvStep *step, const TvRecord *record, char *at,
                                   bool is_bson, TvBench *bench)
{
    at = mempcpy(at, tv_record_bytes(record, step->child_count), record->own);
    for (unsigned i = 0; i < step->child_count; i++) {
        const TvStep *child = step->children[i];
        at = mempcpy(at, child->label.bytes, child->label.length);
        leave_hole(bench, child,
                   (Hole){at, record->children[i].group, (uint32_t)child->label.length});
        at += record->children[i].size;
    }
    *at = is_bson ? 0 : '}';
    return at + 1;
}

static inline void write_record(const TvStep *step, Member member, bool is_bson, TvBench *bench)
{
    const TvRecord *record = member.record;
    char type = TV_BSON_DOCUMENT;
    if (G_LIKELY(step->node->shape == TV_SHAPE_DOCUMENT)) {
        write_document(step, record, member.at, is_bson, bench);
    } else if (step->node->shape == TV_SHAPE_JUNCTION) {
        leave_hole(bench, step->children[0],
                   (Hole){member.at, record->children[0].group, member.type_distance});
    } else {
        type = *tv_record_bytes(record, 0);
        memcpy(member.at, tv_record_bytes(record, 0) + is_bson, record->size);
    }
    if (is_bson)
        *(member.at - member.type_distance) = type;
}

static void write_empty(Hole hole, bool is_array, bool is_bson)
{
    if (!is_bson) {
        memcpy(hole.at, is_array ? "[]" : "null", is_array ? 2 : 4);
        return;
    }
    *(hole.at - hole.type_distance) = is_array ? TV_BSON_ARRAY : TV_BSON_NULL;
    if (is_array)
        memcpy(hole.at, (const char[]){5, 0, 0, 0, 0}, 5);
}

static size_t list_members(const TvStep *step, bool is_bson, TvBench *bench)
{
    const TvGroups *index = &step->index;
    const TvBuffer *pending = &bench->holes[step->node->number];
    const Hole *holes = (const void *)pending->data;
    size_t count = pending->length / sizeof *holes;
    bool is_array = step->node->is_array;
    bench->members.length = 0;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&index->groups[holes[MIN(i + GROUPS_AHEAD, count - 1)].group]);
        if (is_array)
            __builtin_prefetch(
                index->groups[holes[MIN(i + RECORDS_AHEAD, count - 1)].group].members);
        const TvGroup *group = &index->groups[holes[i].group];
        tv_groups_mark(index, holes[i].group, TV_PLACED);
        if (group->count == 0) {
            write_empty(holes[i], is_array, is_bson);
            continue;
        }
        const TvRecord *const *records = tv_group_members(group, is_array);
        Member *members = tv_buffer_extend(&bench->members, group->count * sizeof *members);
        members[0] = (Member){records[0], holes[i].at, holes[i].type_distance};
        for (size_t j = 1; j < group->count; j++)
            members[j] = (Member){records[j]};
    }
    return bench->members.length / sizeof(Member);
}

#define PREFETCH_RECORD(record)                                                                    \
    for (int line = 0; line < 3; line++)                                                           \
    __builtin_prefetch((const char *)(record) + (ptrdiff_t)line * CACHE_LINE)

static void write_arrays(const TvStep *step, const Member *members, size_t count, bool is_bson,
                         TvBench *bench)
{
    char *start = NULL;
    char *at = NULL;
    uint32_t position = 0;
    for (size_t i = 0; i < count; i++) {
        PREFETCH_RECORD(members[MIN(i + RECORDS_AHEAD, count - 1)].record);
        Member member = members[i];
        if (member.at != NULL) {
            start = member.at;
            at = start + (is_bson ? sizeof(int32_t) : 0);
            position = 0;
            if (is_bson)
                *(start - member.type_distance) = TV_BSON_ARRAY;
        }
        if (is_bson) {
            char name[24];
            size_t digits = (size_t)(tv_digits_unsigned(name, position) - name);
            *(char *)mempcpy(at + 1, name, digits) = 0;
            member.type_distance = (uint32_t)digits + 2;
            at += member.type_distance;
        } else {
            *at++ = position == 0 ? '[' : ',';
        }
        member.at = at;
        write_record(step, member, is_bson, bench);
        at += member.record->size;
        position++;
        /* Closed after every element, since the next one overwrites it. */
        *at = is_bson ? 0 : ']';
        if (is_bson)
            memcpy(start, &(uint32_t){(uint32_t)(at + 1 - start)}, sizeof(uint32_t));
    }
}

static void fill_holes(const TvStep *step, bool is_bson, TvBench *bench)
{
    size_t count = list_members(step, is_bson, bench);
    const Member *members = (const void *)bench->members.data;
    bench->holes[step->node->number].length = 0;
    if (step->node->is_array) {
        write_arrays(step, members, count, is_bson, bench);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        PREFETCH_RECORD(members[MIN(i + RECORDS_AHEAD, count - 1)].record);
        write_record(step, members[i], is_bson, bench);
    }
}

void tv_expand(const TvJob *job, const TvRecord *const *roots, size_t count, char *out,
               TvBench *bench)
{
    if (job->layout->format == TV_FORMAT_COLUMNS) {
        for (size_t i = 0; i < count; i++)
            out = mempcpy(out, tv_record_bytes(roots[i], 0), roots[i]->own);
        return;
    }
    bool is_bson = job->layout->format == TV_FORMAT_BSON;
    for (size_t i = 0; i < count; i++) {
        out = write_document(job->steps, roots[i], out, is_bson, bench);
        if (!is_bson)
            *out++ = '\n';
    }
    for (unsigned i = 1; i < job->step_count; i++)
        fill_holes(&job->steps[i], is_bson, bench);
}
