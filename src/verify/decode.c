#include "verify/decode.h"

#include "verify/flat.h"

enum { SMALLEST_BSON = 5 };

TvDocuments tv_documents_of(const TvChunk *chunk, TvFormat format)
{
    return (TvDocuments){.format = format, .next = chunk->bytes, .end = chunk->bytes + chunk->size};
}

/* After an impossible length nothing shows where the next document starts. */
static bool take_bson(TvDocuments *documents, TvTape *tape)
{
    size_t left = (size_t)(documents->end - documents->next);
    size_t size = left < SMALLEST_BSON ? 0 : tv_little_endian_32(documents->next);
    documents->size = size < SMALLEST_BSON || size > left ? left : size;
    documents->next += documents->size;
    return tv_decode_bson(tape, documents->bytes, documents->size);
}

static bool take_line(TvDocuments *documents, TvTape *tape)
{
    const char *end = memchr(documents->next, '\n', (size_t)(documents->end - documents->next));
    documents->next = end ? end + 1 : documents->end;
    documents->size = (size_t)((end ? end : documents->end) - documents->bytes);
    size_t mark = documents->size >= 3 && memcmp(documents->bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (!tv_decode_json(tape, documents->bytes + mark, documents->size - mark))
        return false;
    if (documents->format == TV_FORMAT_EJSON)
        tv_decode_extended(tape);
    return tv_tape_item(tape, 0)->type == TV_ITEM_OBJECT;
}

bool tv_documents_next(TvDocuments *documents, TvTape *tape)
{
    bool is_bson = documents->format == TV_FORMAT_BSON;
    bool is_csv = documents->format == TV_FORMAT_CSV;
    while (!is_bson && !is_csv && documents->next < documents->end &&
           g_ascii_isspace(*documents->next))
        documents->next++;
    tv_buffer_release(&tape->items);
    tv_buffer_release(&tape->scratch);
    tv_tape_reset(tape);
    if (documents->next == documents->end)
        return false;
    documents->bytes = documents->next;
    bool is_whole = is_bson  ? take_bson(documents, tape)
                    : is_csv ? tv_flat_decode(documents, tape)
                             : take_line(documents, tape);
    documents->document = is_whole ? tv_tape_item(tape, 0) : NULL;
    return true;
}
