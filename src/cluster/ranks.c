#include "cluster/ranks.h"

#include "base/hash.h"
#include "cluster/mpi_calls.h"
#include "config.h"

#include <time.h>

/* What a rank tells another before each round. One that failed sends its message as its bytes. */
typedef struct {
    int size;
    int8_t more;
    int8_t failed;
    int16_t code;
} Notice;

bool tv_ranks_are_launched(void)
{
    return g_getenv("OMPI_COMM_WORLD_SIZE") != NULL || g_getenv("PMIX_RANK") != NULL ||
           g_getenv("PMI_RANK") != NULL;
}

bool tv_ranks_require_mpi(GError **error)
{
    if (TV_WITH_MPI)
        return true;
    tv_fail(error, TV_ERROR_INPUT, "this build of Transvase has no MPI, so it runs only one rank");
    return tv_error_hint(error, "install libopenmpi-dev, and build it with -Dmpi=enabled");
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double tv_ranks_busy_seconds(const TvRanks *ranks)
{
    return cpu_seconds() - ranks->idle_cpu_seconds;
}

static bool count_neighbours(TvRanks *ranks, GError **error)
{
    uint64_t host = tv_hash_bytes(g_get_host_name(), strlen(g_get_host_name()), 0);
    g_auto(TvBuffer) hosts = {0};
    tv_buffer_append(&hosts, &host, sizeof host);
    if (!tv_ranks_pool(ranks, &hosts, error))
        return false;
    for (size_t at = 0; at < hosts.length; at += sizeof host)
        ranks->on_host += memcmp(hosts.data + at, &host, sizeof host) == 0;
    return true;
}

TvRanks *tv_ranks_join(bool alone, TvContext *context, GError **error)
{
    g_autoptr(TvRanks) ranks = g_new(TvRanks, 1);
    *ranks = (TvRanks){.count = 1, .context = context};
    if (!alone && !tv_ranks_require_mpi(error))
        return NULL;
#if TV_WITH_MPI
    if (!alone && !tv_mpi_start(&ranks->rank, &ranks->count, error))
        return NULL;
#endif
    ranks->uses_mpi = !alone;
    return count_neighbours(ranks, error) ? g_steal_pointer(&ranks) : NULL;
}

void tv_ranks_free(TvRanks *ranks)
{
#if TV_WITH_MPI
    if (ranks->uses_mpi)
        tv_mpi_stop();
#endif
    g_clear_error(&ranks->failure);
    g_free(ranks);
}

TvParcels tv_parcels_new(const TvRanks *ranks)
{
    return (TvParcels){.sizes = g_new0(int, ranks->count)};
}

void tv_parcels_clear(TvParcels *parcels)
{
    tv_buffer_clear(&parcels->bytes);
    g_free(parcels->sizes);
}

#if TV_WITH_MPI
/* With `to_all`, every rank gets the same bytes. */
static void carry(TvRanks *ranks, const TvParcels *out, bool to_all, TvParcels *in, Notice *notices)
{
    g_autofree Notice *told = g_memdup2(notices, ranks->count * sizeof *notices);
    double before = cpu_seconds();
    tv_mpi_swap_fixed(told, notices, sizeof *notices);
    ranks->idle_cpu_seconds += cpu_seconds() - before;
    g_autofree int *out_starts = g_new(int, ranks->count);
    g_autofree int *in_starts = g_new(int, ranks->count);
    for (unsigned i = 0; i < ranks->count; i++) {
        out_starts[i] = i == 0 || to_all ? 0 : out_starts[i - 1] + out->sizes[i - 1];
        in_starts[i] = (int)in->bytes.length;
        in->sizes[i] = notices[i].size;
        tv_buffer_extend(&in->bytes, (size_t)notices[i].size);
    }
    tv_mpi_swap(out->bytes.data, out->sizes, out_starts, in->bytes.data, in->sizes, in_starts);
}
#endif

static void note_failure(TvRanks *ranks, const TvParcels *in, const Notice *notices)
{
    const char *bytes = in->bytes.data;
    for (unsigned i = 0; i < ranks->count && ranks->failure == NULL; bytes += in->sizes[i++]) {
        if (!notices[i].failed)
            continue;
        tv_fail(&ranks->failure, (TvErrorCode)notices[i].code, "%.*s", in->sizes[i], bytes);
        if (i > 0)
            tv_error_prefix(&ranks->failure, "rank %u", i);
    }
}

static bool take_round(TvRanks *ranks, const TvParcels *out, bool to_all, TvParcels *in,
                       Notice *notice, GError **error)
{
    if (ranks->failure == NULL) {
        g_autofree Notice *notices = g_new0(Notice, ranks->count);
        for (unsigned i = 0; i < ranks->count; i++)
            notices[i] = (Notice){out->sizes[i], notice->more, notice->failed, notice->code};
        in->bytes.length = 0;
        if (!ranks->uses_mpi) {
            tv_buffer_append(&in->bytes, out->bytes.data, out->bytes.length);
            in->sizes[0] = out->sizes[0];
        }
#if TV_WITH_MPI
        if (ranks->uses_mpi)
            carry(ranks, out, to_all, in, notices);
#else
        (void)to_all;
#endif
        for (unsigned i = 0; i < ranks->count; i++)
            notice->more = (int8_t)(notice->more || notices[i].more);
        note_failure(ranks, in, notices);
    }
    if (ranks->failure != NULL)
        g_propagate_error(error, g_error_copy(ranks->failure));
    return ranks->failure == NULL;
}

bool tv_ranks_swap(TvRanks *ranks, const TvParcels *out, TvParcels *in, bool *more, GError **error)
{
    Notice notice = {.more = (int8_t)*more};
    bool done = tv_context_check(ranks->context, error) &&
                take_round(ranks, out, false, in, &notice, error);
    *more = notice.more;
    return done;
}

static bool tell_all(TvRanks *ranks, TvBuffer *bytes, Notice notice, GError **error)
{
    g_auto(TvParcels) out = tv_parcels_new(ranks);
    g_auto(TvParcels) in = tv_parcels_new(ranks);
    out.bytes = *bytes;
    for (unsigned i = 0; i < ranks->count; i++)
        out.sizes[i] = (int)bytes->length;
    bool done = take_round(ranks, &out, true, &in, &notice, error);
    *bytes = in.bytes;
    in.bytes = (TvBuffer){0};
    return done;
}

bool tv_ranks_pool(TvRanks *ranks, TvBuffer *bytes, GError **error)
{
    if (bytes->length > G_MAXINT / ranks->count)
        return tv_fail(error, TV_ERROR_INPUT, "the ranks would have to share more than 2 GiB");
    return tell_all(ranks, bytes, (Notice){0}, error);
}

bool tv_ranks_share(TvRanks *ranks, char **text, GError **error)
{
    g_auto(TvBuffer) bytes = {0};
    if (ranks->rank == 0 && *text != NULL)
        tv_buffer_append(&bytes, *text, strlen(*text) + 1);
    if (!tell_all(ranks, &bytes, (Notice){0}, error))
        return false;
    g_free(*text);
    *text = bytes.length > 0 ? g_strdup(bytes.data) : NULL;
    return true;
}

bool tv_ranks_most(TvRanks *ranks, double *numbers, size_t count, GError **error)
{
    g_auto(TvBuffer) bytes = {0};
    tv_buffer_append(&bytes, numbers, count * sizeof *numbers);
    if (!tv_ranks_pool(ranks, &bytes, error))
        return false;
    const double *all = (const void *)bytes.data;
    for (size_t i = 0; i < bytes.length / sizeof *all; i++)
        numbers[i % count] = MAX(numbers[i % count], all[i]);
    return true;
}

bool tv_ranks_agree(TvRanks *ranks, bool succeeded, GError **error)
{
    g_auto(TvBuffer) message = {0};
    Notice notice = {.failed = (int8_t)!succeeded};
    if (!succeeded) {
        tv_buffer_append_text(&message, (*error)->message);
        notice.code = (int16_t)(*error)->code;
        g_clear_error(error);
    }
    return tell_all(ranks, &message, notice, error);
}
