/* The verifier's decoders, on any bytes that a target might hold. */
#include "verify/decode.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(TvArena) arena = {0};
    g_auto(TvTape) tape = {0};
    const TvChunk chunk = {tv_arena_copy(&arena, data, size), size};
    for (TvFormat format = TV_FORMAT_JSONL; format <= TV_FORMAT_BSON; format++) {
        for (TvDocuments all = tv_documents_of(&chunk, format); tv_documents_next(&all, &tape);) {
            if (all.document == NULL)
                continue;
            g_assert_true(tv_item_next(all.document) == tv_tape_item(&tape, tv_tape_count(&tape)));
            tv_item_print(all.document);
            g_autoptr(json_t) shown = tv_item_to_json(all.document);
            g_free(tv_json_dump(shown, false));
        }
    }
    return 0;
}
