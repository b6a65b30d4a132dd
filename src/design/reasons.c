#include "design/reasons.h"

#include "base/text.h"

enum { MOST_NAMED = 4 };

typedef struct {
    const TvSpot *from;
    const TvWay *way;
    GPtrArray *queries;
} Lookup;

struct TvReasons {
    const TvScorecard *card;
    /* For each kind of step but the index: from a spot to the names of the queries, as char *. */
    GHashTable *readers[TV_STEP_INDEX];
    GPtrArray *lookups;     /* Lookup *, in the order of the queries; owned */
    GHashTable *lookup_set; /* the same */
    GHashTable *written;    /* TvFactsTable * */
};

static void add_name(GPtrArray *names, char *name)
{
    if (names->len == 0 || names->pdata[names->len - 1] != name)
        g_ptr_array_add(names, name);
}

static unsigned hash_lookup(const void *data)
{
    const Lookup *lookup = data;
    return g_direct_hash(lookup->from) * 31 + g_direct_hash(lookup->way);
}

static gboolean same_lookup(const void *left, const void *right)
{
    const Lookup *one = left;
    const Lookup *other = right;
    return one->from == other->from && one->way == other->way;
}

static void free_lookup(void *lookup)
{
    g_ptr_array_unref(((Lookup *)lookup)->queries);
    g_free(lookup);
}

static void add_lookup(TvReasons *reasons, const TvStep *step, char *name)
{
    Lookup wanted = {step->from, step->way};
    Lookup *lookup = g_hash_table_lookup(reasons->lookup_set, &wanted);
    if (lookup == NULL) {
        wanted.queries = g_ptr_array_new();
        lookup = g_memdup2(&wanted, sizeof wanted);
        g_ptr_array_add(reasons->lookups, lookup);
        g_hash_table_add(reasons->lookup_set, lookup);
    }
    add_name(lookup->queries, name);
}

static void add_step(TvReasons *reasons, const TvStep *step, char *name)
{
    if (step->kind == TV_STEP_INDEX)
        return;
    GHashTable *readers = reasons->readers[step->kind];
    if (!g_hash_table_contains(readers, step->spot))
        g_hash_table_insert(readers, step->spot, g_ptr_array_new());
    add_name(g_hash_table_lookup(readers, step->spot), name);
    if (step->kind == TV_STEP_LOOKUP && step->way != NULL)
        add_lookup(reasons, step, name);
}

TvReasons *tv_reasons_new(const TvScorecard *card)
{
    TvReasons *reasons = g_new(TvReasons, 1);
    *reasons = (TvReasons){card, .lookups = g_ptr_array_new_with_free_func(free_lookup),
                           .lookup_set = g_hash_table_new(hash_lookup, same_lookup),
                           .written = g_hash_table_new(NULL, NULL)};
    for (size_t i = 0; i < G_N_ELEMENTS(reasons->readers); i++)
        reasons->readers[i] =
            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; i < card->queries->len; i++) {
        const TvQueryScore *score = &g_array_index(card->queries, TvQueryScore, i);
        g_hash_table_add(reasons->written, (void *)score->access->written);
        for (unsigned j = 0; j < score->steps->len; j++)
            add_step(reasons, &g_array_index(score->steps, TvStep, j), score->access->query->name);
    }
    return reasons;
}

void tv_reasons_free(TvReasons *reasons)
{
    for (size_t i = 0; i < G_N_ELEMENTS(reasons->readers); i++)
        g_hash_table_unref(reasons->readers[i]);
    g_hash_table_unref(reasons->written);
    g_hash_table_unref(reasons->lookup_set);
    g_ptr_array_unref(reasons->lookups);
    g_free(reasons);
}

static void append_names(GString *text, const GPtrArray *names)
{
    unsigned named = names->len > MOST_NAMED ? MOST_NAMED - 1 : names->len;
    for (unsigned i = 0; i < named; i++)
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", (const char *)names->pdata[i]);
    if (named < names->len)
        g_string_append_printf(text, " and %u more", names->len - named);
}

char *tv_reasons_for_spot(const TvReasons *reasons, const TvSpot *spot)
{
    static const char *const roles[] = {
        [TV_STEP_START] = "the start of ",
        [TV_STEP_EMBEDDED] = "saves a lookup in ",
        [TV_STEP_LOOKUP] = "looked up by ",
    };
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++) {
        const GPtrArray *names = g_hash_table_lookup(reasons->readers[i], spot);
        if (names == NULL)
            continue;
        g_string_append_printf(text, "%s%s", text->len > 0 ? "; " : "", roles[i]);
        append_names(text, names);
    }
    if (text->len == 0)
        g_string_append(text, reasons->card->sketch->homes[spot->table->number] == spot
                                  ? "keeps the table's rows"
                                  : "a copy that no quickest pipeline reads");
    return g_string_free(text, FALSE);
}

static char *why_apart(const TvReasons *reasons, const Lookup *lookup, double spare)
{
    const char *obstacle = tv_spot_obstacle(lookup->from, lookup->way);
    if (obstacle != NULL)
        return g_strdup(obstacle);
    double bytes =
        tv_route_follow(reasons->card->sketch->facts, lookup->from->route, lookup->way)->bytes;
    g_autofree char *size = tv_text_size((uint64_t)bytes);
    if (bytes > spare)
        return g_strdup_printf("a copy there (%s) would pass the budget", size);
    if (g_hash_table_contains(reasons->written, lookup->way->to))
        return g_strdup_printf("a copy there (%s) is not worth keeping up with its writes", size);
    return g_strdup_printf("a copy there (%s) would gain too little", size);
}

GStrv tv_reasons_for_lookups(const TvReasons *reasons, double spare)
{
    GStrv lines = g_new0(char *, reasons->lookups->len + 1);
    for (unsigned i = 0; i < reasons->lookups->len; i++) {
        const Lookup *lookup = reasons->lookups->pdata[i];
        GString *line = g_string_new(NULL);
        const TvSpot *from = lookup->from;
        g_string_printf(line, "%s from %s", lookup->way->to->name, tv_spot_name(from));
        if (from->parent != NULL)
            g_string_append_printf(line, " in %s", tv_spot_name(from->outline->root));
        g_string_append(line, ", for ");
        append_names(line, lookup->queries);
        g_autofree char *why = why_apart(reasons, lookup, spare);
        g_string_append_printf(line, ": %s", why);
        lines[i] = g_string_free(line, FALSE);
    }
    return lines;
}
