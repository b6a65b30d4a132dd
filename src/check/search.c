/* A node is a state between two loads. Level N adds one load to each node, with as many changes as
 * bring its history to N. */
#include "check/search.h"

#include "base/hash.h"
#include "base/workers.h"
#include "check/changes.h"
#include "check/hash_set.h"

enum { STRIPES_A_THREAD = 4, LOADS_BETWEEN_LIMITS = 16 };
/* A part's level is widened up to this many histories: a count, so that results are repeatable. */
enum { CHEAP_HISTORIES = 50000 };

typedef struct Node Node;
struct Node {
    const Node *parent;
    TvEntries entries;
    const uint8_t *sources;
    uint64_t hash;
    uint64_t rank; /* in its level, before they are sorted */
    unsigned part;
    unsigned load;
    unsigned changes;
    unsigned cells;
};

typedef struct {
    TvPlayer *player;
    TvArena arena;    /* holds its nodes */
    GPtrArray *grown; /* Node *: those of this level that may be extended */
    Node **failed;    /* by property: the least of this level that breaks it */
    TvPartCounts *counts;
    uint8_t *sources;
} Worker;

/* A node with many successors is shared out: each job takes every `stripes`-th. */
typedef struct {
    const Node *node;
    uint64_t position;
    unsigned stripe;
    unsigned stripes;
} Job;

typedef struct {
    const TvModel *model;
    TvContext *context;
    TvSearchOptions options;
    TvSearchOutcome *outcome;
    Worker *workers;
    GPtrArray *nodes;     /* Node * */
    GHashTable *cheapest; /* a hash to the Node that reached it with the fewest cells */
    TvHashSet *states;
    GArray *jobs;
    bool *ended;     /* by part */
    unsigned *cells; /* by part: those allowed at this level */
    unsigned level;
    int64_t deadline;
    _Atomic size_t memory;
    _Atomic(const char *) limit;
} Search;

typedef struct {
    Search *search;
    Worker *worker;
    const Job *job;
    uint64_t visits;
} Expansion;

static unsigned property_count(const TvModel *model)
{
    return TV_PROPERTY_COUNT + model->assertions->len;
}

static const TvPart *part_at(const Search *search, unsigned number)
{
    return search->outcome->parts->pdata[number];
}

static unsigned cells_allowed(TvScope scope, unsigned changes)
{
    return scope.cells + scope.changes - changes;
}

static bool widens(const Search *search, unsigned part)
{
    return search->model->scope.widens && part_at(search, part)->assertion >= 0;
}

static bool has_future(const Search *search, const Node *node)
{
    TvScope scope = search->model->scope;
    return node->load < (part_at(search, node->part)->is_narrow ? 1 : scope.loads) &&
           node->changes < scope.changes &&
           (widens(search, node->part) || node->cells <= cells_allowed(scope, node->changes + 1));
}

static int compare_nodes(const Node *left, const Node *right)
{
    if (left->cells != right->cells)
        return left->cells < right->cells ? -1 : 1;
    if (left->load != right->load)
        return left->load < right->load ? -1 : 1;
    return (left->rank > right->rank) - (left->rank < right->rank);
}

static Node *keep(Search *search, Worker *worker, Node node, bool with_state)
{
    size_t size = worker->arena.size;
    node.sources =
        (uint8_t *)tv_arena_copy(&worker->arena, node.sources, search->model->sources_size);
    if (with_state)
        node.entries = tv_world_keep(&worker->player->world, &worker->arena);
    Node *kept = (Node *)tv_arena_copy(&worker->arena, &node, sizeof node);
    search->memory += worker->arena.size - size;
    return kept;
}

static void play(Search *search, Worker *worker, Node node)
{
    TvPlayer *player = worker->player;
    TvPartCounts *counts = &worker->counts[node.part];
    TvViolation violation = {0};
    player->filled = 0;
    bool passed = tv_player_load(player, part_at(search, node.part),
                                 node.parent != NULL ? node.parent->entries : (TvEntries){0},
                                 node.sources, node.load, &violation);
    node.hash = tv_hash_bytes(node.sources, search->model->sources_size,
                              (passed ? tv_entries_hash(player->world.entries) : 0) + node.part);
    counts->histories++;
    counts->filled += player->filled;
    counts->states += tv_hash_set_add(search->states, node.hash);
    node.hash += node.load;
    if (!passed) {
        Node **failed = &worker->failed[violation.property];
        if (*failed == NULL || compare_nodes(&node, *failed) < 0)
            *failed = keep(search, worker, node, false);
        g_free(violation.why);
    } else if (has_future(search, &node)) {
        g_ptr_array_add(worker->grown, keep(search, worker, node, true));
    }
}

static bool is_within_limits(Search *search)
{
    if (g_get_monotonic_time() > search->deadline)
        search->limit = "time";
    else if (search->memory + tv_hash_set_size(search->states) > search->context->memory)
        search->limit = "memory";
    return search->limit == NULL && !search->context->cancelled;
}

static bool visit(void *data, unsigned cells_left)
{
    Expansion *expansion = data;
    Search *search = expansion->search;
    const Job *job = expansion->job;
    uint64_t visit = expansion->visits++;
    if (visit % job->stripes != job->stripe)
        return true;
    if (visit / job->stripes % LOADS_BETWEEN_LIMITS == 0 && !is_within_limits(search))
        return false;
    play(search, expansion->worker,
         (Node){.parent = job->node,
                .sources = expansion->worker->sources,
                .rank = (job->position << 32) + visit,
                .part = job->node->part,
                .load = job->node->load + 1,
                .changes = search->level,
                .cells = search->cells[job->node->part] - cells_left});
    return true;
}

/* Visits this level's successors of the node, with `cells` for their whole history. */
static bool each_successor(const Search *search, const Node *node, TvChanges changes,
                           unsigned cells)
{
    changes.model = search->model;
    changes.part = part_at(search, node->part);
    changes.load = node->load + 1;
    memcpy(changes.sources, node->sources, search->model->sources_size);
    return tv_changes_each(&changes, search->level - node->changes, cells - node->cells);
}

static bool expand(void *data, size_t task, unsigned number, GError **error)
{
    Search *search = data;
    Worker *worker = &search->workers[number];
    Expansion expansion = {search, worker, &g_array_index(search->jobs, Job, task), 0};
    const Node *node = expansion.job->node;
    each_successor(search, node,
                   (TvChanges){.sources = worker->sources, .visit = visit, .data = &expansion},
                   search->cells[node->part]);
    tv_progress_add(search->context, expansion.visits / expansion.job->stripes);
    return tv_context_check(search->context, error);
}

static bool count_history(void *data, unsigned cells_left G_GNUC_UNUSED)
{
    return ++*(unsigned *)data <= CHEAP_HISTORIES;
}

/* Stops once they are no longer cheap. */
static unsigned count_histories(const Search *search, unsigned part, unsigned cells)
{
    unsigned count = 0;
    TvChanges changes = {
        .sources = search->workers->sources, .visit = count_history, .data = &count};
    for (unsigned i = 0; i < search->nodes->len; i++) {
        const Node *node = search->nodes->pdata[i];
        if (node->part == part && node->cells <= cells &&
            !each_successor(search, node, changes, cells))
            break;
    }
    return count;
}

static unsigned choose_cells(const Search *search, unsigned part)
{
    unsigned cells = cells_allowed(search->model->scope, search->level);
    if (search->ended[part] || !widens(search, part))
        return cells;
    for (unsigned count = count_histories(search, part, cells);; cells++) {
        unsigned more = count_histories(search, part, cells + 1);
        if (more == count || more > CHEAP_HISTORIES)
            return cells;
        count = more;
    }
}

static void list_jobs(Search *search)
{
    for (unsigned part = 0; part < search->outcome->parts->len; part++)
        search->cells[part] = choose_cells(search, part);
    g_array_set_size(search->jobs, 0);
    for (unsigned i = 0; i < search->nodes->len; i++) {
        const Node *node = search->nodes->pdata[i];
        if (search->ended[node->part] || node->cells > search->cells[node->part])
            continue;
        unsigned stripes = node->load == 0 ? search->context->threads * STRIPES_A_THREAD : 1;
        for (unsigned stripe = 0; stripe < stripes; stripe++)
            g_array_append_val(search->jobs, ((Job){node, i, stripe, stripes}));
    }
}

static int compare_node_pointers(const void *left, const void *right)
{
    return compare_nodes(*(const Node *const *)left, *(const Node *const *)right);
}

/* A state that was reached before, at no greater cost, has no future of its own. */
static void gather_nodes(Search *search)
{
    g_autoptr(GPtrArray) grown = g_ptr_array_new();
    for (unsigned i = 0; i < search->context->threads; i++) {
        g_ptr_array_extend(grown, search->workers[i].grown, NULL, NULL);
        g_ptr_array_set_size(search->workers[i].grown, 0);
    }
    g_ptr_array_sort(grown, compare_node_pointers);
    for (unsigned i = 0; i < grown->len; i++) {
        Node *node = grown->pdata[i];
        const Node *earlier = g_hash_table_lookup(search->cheapest, &node->hash);
        if (search->options.reduce && earlier != NULL && earlier->cells <= node->cells)
            continue;
        g_hash_table_replace(search->cheapest, &node->hash, node);
        g_ptr_array_add(search->nodes, node);
    }
}

static TvFinding counterexample(const Search *search, const Node *last)
{
    size_t size = search->model->sources_size;
    TvHistory history = {part_at(search, last->part), last->load, g_malloc_n(last->load + 1, size)};
    for (const Node *node = last; node != NULL; node = node->parent)
        memcpy(history.sources + node->load * size, node->sources, size);
    return (TvFinding){TV_VERDICT_COUNTEREXAMPLE, (int)last->changes, last->cells, history};
}

static const Node *take_failure(Search *search, unsigned property)
{
    const Node *least = NULL;
    for (unsigned i = 0; i < search->context->threads; i++) {
        const Node *node = g_steal_pointer(&search->workers[i].failed[property]);
        if (node != NULL && (least == NULL || compare_nodes(node, least) < 0))
            least = node;
    }
    return least;
}

/* A broken built-in property leaves the others in doubt, since a load is judged up to its first. */
static void end_parts(Search *search, const Node *failure, unsigned property)
{
    int assertion = MAX((int)property - TV_PROPERTY_COUNT, -1);
    for (unsigned i = 0; i < search->outcome->parts->len; i++)
        search->ended[i] |=
            part_at(search, i)->assertion == assertion ||
            part_at(search, i)->assertion == part_at(search, failure->part)->assertion;
}

static bool is_pursued(const Search *search, unsigned property)
{
    int assertion = MAX((int)property - TV_PROPERTY_COUNT, -1);
    for (unsigned i = 0; i < search->outcome->parts->len; i++)
        if (part_at(search, i)->assertion == assertion && !search->ended[i])
            return true;
    return false;
}

static void conclude_level(Search *search)
{
    TvFinding *findings = search->outcome->findings;
    for (unsigned property = 0; property < property_count(search->model); property++) {
        const Node *failure = take_failure(search, property);
        if (failure != NULL && findings[property].verdict != TV_VERDICT_COUNTEREXAMPLE)
            findings[property] = counterexample(search, failure);
        if (failure != NULL)
            end_parts(search, failure, property);
    }
    for (unsigned i = 0; search->limit == NULL && i < property_count(search->model); i++) {
        if (findings[i].verdict == TV_VERDICT_COUNTEREXAMPLE || !is_pursued(search, i))
            continue;
        findings[i].changes = (int)search->level;
        if (search->level == search->model->scope.changes)
            findings[i].verdict = TV_VERDICT_HOLDS;
    }
    gather_nodes(search);
}

static void play_openings(Search *search)
{
    const TvModel *model = search->model;
    uint8_t *sources = search->workers->sources;
    for (unsigned part = 0; part < search->outcome->parts->len; part++) {
        memset(sources, 0, model->sources_size);
        for (unsigned i = 0; i < model->inputs->len; i++) {
            const TvInput *input = model->inputs->pdata[i];
            const TvPart *cone = part_at(search, part);
            for (unsigned row = 0; cone->modes[i] == TV_INPUT_GIVEN && row < cone->given[i]; row++)
                tv_input_plain_row(input, row, 0, sources + tv_input_row(input, row));
        }
        play(search, search->workers, (Node){.sources = sources, .rank = part, .part = part});
    }
}

static bool explore(Search *search, GError **error)
{
    play_openings(search);
    conclude_level(search);
    while (search->limit == NULL && search->level++ < search->model->scope.changes) {
        tv_progress_begin(search->context, 0, "trying histories of %u change(s)", search->level);
        list_jobs(search);
        if (!tv_workers_run(search->context, search->jobs->len, expand, search, error))
            return false;
        conclude_level(search);
    }
    search->outcome->limit = search->limit;
    return true;
}

static bool hire_workers(Search *search, GError **error)
{
    for (unsigned i = 0; i < search->context->threads; i++) {
        TvPlayer *player = tv_player_new(search->model, search->context, error);
        if (player == NULL)
            return false;
        search->workers[i] = (Worker){.player = player,
                                      .grown = g_ptr_array_new(),
                                      .failed = g_new0(Node *, property_count(search->model)),
                                      .counts = g_new0(TvPartCounts, search->outcome->parts->len),
                                      .sources = g_malloc(search->model->sources_size)};
    }
    return true;
}

static void dismiss_worker(Worker *worker, TvSearchOutcome *outcome)
{
    for (unsigned i = 0; i < outcome->parts->len; i++) {
        outcome->counts[i].histories += worker->counts[i].histories;
        outcome->counts[i].states += worker->counts[i].states;
        outcome->counts[i].filled += worker->counts[i].filled;
    }
    for (unsigned i = 0; i < worker->player->firings->len; i++)
        tv_firings_add(outcome->firings, g_array_index(worker->player->firings, TvFiring, i));
    tv_player_free(worker->player);
    tv_arena_clear(&worker->arena);
    g_ptr_array_unref(worker->grown);
    g_free(worker->failed);
    g_free(worker->counts);
    g_free(worker->sources);
}

static TvSearchOutcome *new_outcome(const TvModel *model, TvSearchOptions options)
{
    TvSearchOutcome *outcome = g_new(TvSearchOutcome, 1);
    *outcome =
        (TvSearchOutcome){.model = model,
                          .parts = g_ptr_array_new_with_free_func((GDestroyNotify)tv_part_free),
                          .findings = g_new(TvFinding, property_count(model)),
                          .firings = g_array_new(FALSE, FALSE, sizeof(TvFiring))};
    if (options.built_in)
        tv_parts_add_built_in(outcome->parts, model, options.reduce);
    tv_parts_add_assertions(outcome->parts, model, options.reduce);
    outcome->counts = g_new0(TvPartCounts, outcome->parts->len);
    for (unsigned i = 0; i < property_count(model); i++)
        outcome->findings[i] = (TvFinding){.verdict = TV_VERDICT_INCOMPLETE, .changes = -1};
    return outcome;
}

TvSearchOutcome *tv_search_histories(const TvModel *model, TvSearchOptions options,
                                     TvContext *context, GError **error)
{
    g_autoptr(TvSearchOutcome) outcome = new_outcome(model, options);
    g_autofree Worker *workers = g_new0(Worker, context->threads);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GHashTable) cheapest = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(TvHashSet) states = tv_hash_set_new();
    g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(Job));
    g_autofree bool *ended = g_new0(bool, outcome->parts->len);
    g_autofree unsigned *cells = g_new(unsigned, outcome->parts->len);
    Search search = {
        model,    context,
        options,  outcome,
        workers,  nodes,
        cheapest, states,
        jobs,     ended,
        cells,    .deadline = g_get_monotonic_time() + (int64_t)(options.seconds * G_USEC_PER_SEC)};
    bool explored = hire_workers(&search, error) && explore(&search, error);
    for (unsigned i = 0; i < context->threads && workers[i].player != NULL; i++)
        dismiss_worker(&workers[i], outcome);
    return explored ? g_steal_pointer(&outcome) : NULL;
}

void tv_search_outcome_free(TvSearchOutcome *outcome)
{
    for (unsigned i = 0; i < property_count(outcome->model); i++)
        g_free(outcome->findings[i].history.sources);
    g_ptr_array_unref(outcome->parts);
    g_array_unref(outcome->firings);
    g_free(outcome->counts);
    g_free(outcome->findings);
    g_free(outcome);
}
