/* Sample documents: the real engine, on only the rows that they hold. */
#include "nest/nest.h"
#include "run/workbench/answers.h"
#include "run/workbench/excerpt.h"
#include "sql/derive.h"

enum { MOST_DOCUMENTS = 10, MOST_BYTES = 8 << 20 };

typedef struct {
    TvSink sink;
    const TvSchema *schema;
    TvReport *report;
    json_t *documents;
} Sampler;

TvLayout *tv_lay_out_alone(const TvSchema *schema, const TvCatalog *catalog, GError **error)
{
    TvLayoutOptions options = {TV_FORMAT_JSONL, .drop_rest = true, .drop_unattached = true,
                               .derive = tv_derive_table};
    if (schema->trees->len == 1)
        return tv_layout_new(schema, catalog, &options, error);
    tv_fail(error, TV_ERROR_INPUT, "the request must have one tree");
    return NULL;
}

static bool begin(G_GNUC_UNUSED TvSink *sink, G_GNUC_UNUSED const TvCollection *collection,
                  G_GNUC_UNUSED GError **error)
{
    return true;
}

static bool end(G_GNUC_UNUSED TvSink *sink, G_GNUC_UNUSED GError **error)
{
    return true;
}

static bool take(TvSink *sink, const TvChunk *chunk, G_GNUC_UNUSED unsigned worker, GError **error)
{
    json_t *documents = ((Sampler *)sink)->documents;
    if (chunk->offset > 0 || chunk->documents == 0)
        return true;
    const char *limit = chunk->bytes + MIN(chunk->size, MOST_BYTES);
    for (const char *line = chunk->bytes, *line_end;
         (line_end = memchr(line, '\n', (size_t)(limit - line))) != NULL; line = line_end + 1)
        json_array_append_new(documents, tv_json_raw(line, (size_t)(line_end - line)));
    return json_array_size(documents) > 0 ||
           tv_fail(error, TV_ERROR_INPUT, "the first document is too large to show");
}

static bool sample(TvSession *session, void *data, GError **error)
{
    Sampler *sampler = data;
    TvContext *context = session->context;
    json_array_clear(sampler->documents);
    g_autoptr(TvLayout) layout = tv_lay_out_alone(sampler->schema, session->catalog, error);
    if (layout == NULL)
        return false;
    TvCollection *collection = layout->collections->pdata[0];
    const TvNode *cut = NULL;
    g_autoptr(TvExcerpt) excerpt = tv_excerpt_new(collection, MOST_DOCUMENTS, context, &cut, error);
    if (excerpt != NULL && cut != NULL) {
        g_clear_pointer(&excerpt, tv_excerpt_free);
        excerpt = tv_excerpt_new(collection, 1, context, &cut, error);
    }
    if (excerpt == NULL)
        return false;
    if (cut != NULL)
        tv_report_set(sampler->report, "cut", tv_json_text(cut->table->name));
    g_auto(TvNestCounts) counts = {0};
    return tv_nest(layout, &sampler->sink, context, &counts, error);
}

bool tv_answer_sample(const TvRequest *request, const TvCall *call, TvReport *report,
                      GError **error)
{
    g_autoptr(TvSchema) schema = tv_request_schema(request, error);
    g_autoptr(TvSession) session = schema != NULL ? tv_session_start(call, NULL, error) : NULL;
    Sampler sampler = {{MOST_BYTES, false, begin, take, end}, schema, report, json_array()};
    tv_report_set(report, "documents", sampler.documents);
    return session != NULL && tv_session_run(session, sample, &sampler, error);
}
