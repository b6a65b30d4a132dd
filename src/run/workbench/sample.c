/* Sample documents: the real engine, stopped at its first chunk. */
#include "nest/nest.h"
#include "run/workbench/answers.h"
#include "sql/derive.h"

enum { MOST_DOCUMENTS = 10, MOST_BYTES = 8 << 20, CHUNK_BYTES = 64 << 10 };

typedef struct {
    TvSink sink;
    const TvSchema *schema;
    json_t *documents;
    bool has_enough;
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
    Sampler *sampler = (Sampler *)sink;
    if (chunk->offset > 0 || chunk->documents == 0)
        return true;
    const char *limit = chunk->bytes + MIN(chunk->size, MOST_BYTES);
    for (const char *line = chunk->bytes; json_array_size(sampler->documents) < MOST_DOCUMENTS;) {
        const char *line_end = memchr(line, '\n', (size_t)(limit - line));
        if (line_end == NULL)
            break;
        json_array_append_new(sampler->documents, tv_json_raw(line, (size_t)(line_end - line)));
        line = line_end + 1;
    }
    sampler->has_enough = json_array_size(sampler->documents) > 0;
    return tv_fail(error, TV_ERROR_INPUT, "the first document is too large to show");
}

static bool sample(TvSession *session, void *data, GError **error)
{
    Sampler *sampler = data;
    g_autoptr(TvLayout) layout = tv_lay_out_alone(sampler->schema, session->catalog, error);
    g_auto(TvNestCounts) counts = {0};
    if (layout != NULL && tv_nest(layout, &sampler->sink, session->context, &counts, error))
        return true;
    if (sampler->has_enough)
        g_clear_error(error);
    return sampler->has_enough;
}

bool tv_answer_sample(const TvRequest *request, const TvCall *call, TvReport *report,
                      GError **error)
{
    g_autoptr(TvSchema) schema = tv_request_schema(request, error);
    g_autoptr(TvSession) session = schema != NULL ? tv_session_start(call, NULL, error) : NULL;
    Sampler sampler = {{CHUNK_BYTES, false, begin, take, end}, schema, json_array()};
    tv_report_set(report, "documents", sampler.documents);
    return session != NULL && tv_session_run(session, sample, &sampler, error);
}
