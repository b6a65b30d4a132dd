/* Strict JSON, at any depth. Each function returns the end of what it read, or NULL. */
#include "verify/decode.h"
#include "verify/numeral.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

enum { NO_PARENT = -1 };

static inline const char *skip_spaces(const char *at, const char *end)
{
    while (at < end && (uint8_t)*at <= ' ' &&
           (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n'))
        at++;
    return at;
}

/* The first quote, backslash or control character; or `end`. */
static inline const char *skip_plain_text(const char *at, const char *end)
{
    for (; at < end; at += sizeof(uint64_t)) {
        uint64_t word = tv_little_endian_64(at);
        uint64_t borrows = ((word ^ EACH_BYTE('"')) - EACH_BYTE(1)) |
                           ((word ^ EACH_BYTE('\\')) - EACH_BYTE(1)) | (word - EACH_BYTE(' '));
        uint64_t found = borrows & ~word & EACH_BYTE(0x80);
        if (found != 0)
            return MIN(at + __builtin_ctzll(found) / 8, end);
    }
    return end;
}

/* The code unit of "\uXXXX", or -1. */
static int read_code_unit(const char *at, const char *end)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    int unit = 0;
    for (int i = 2; i < 6; i++) {
        if (!g_ascii_isxdigit(at[i]))
            return -1;
        unit = unit * 16 + g_ascii_xdigit_value(at[i]);
    }
    return unit;
}

/* A lone surrogate becomes the three bytes of its number, which are not valid UTF-8. */
static const char *read_escape(const char *at, const char *end, TvBuffer *out)
{
    static const char letters[] = "\"\\/bfnrt";
    const char *letter = end - at >= 2 ? memchr(letters, at[1], sizeof letters - 1) : NULL;
    if (letter != NULL) {
        tv_buffer_append_byte(out, "\"\\/\b\f\n\r\t"[letter - letters]);
        return at + 2;
    }
    int code = read_code_unit(at, end);
    if (code < 0)
        return NULL;
    at += 6;
    int low = (code & 0xfc00) == 0xd800 ? read_code_unit(at, end) : -1;
    if (low >= 0xdc00 && low < 0xe000) {
        code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
        at += 6;
    }
    out->length += (size_t)g_unichar_to_utf8((gunichar)code, tv_buffer_reserve(out, 6));
    return at;
}

static const char *read_escaped_string(TvTape *tape, const char *at, const char *end,
                                       const char **bytes, uint32_t *length)
{
    TvBuffer *text = &tape->scratch;
    text->length = 0;
    while (at != NULL) {
        const char *stop = skip_plain_text(at, end);
        tv_buffer_append(text, at, (size_t)(stop - at));
        if (stop == end || (*stop != '"' && *stop != '\\'))
            return NULL;
        if (*stop == '"') {
            *bytes = tv_arena_copy(&tape->arena, text->data, text->length);
            *length = (uint32_t)text->length;
            return stop + 1;
        }
        at = read_escape(stop, end, text);
    }
    return NULL;
}

/* `at` follows the opening quote. */
static inline const char *read_string(TvTape *tape, const char *at, const char *end,
                                      const char **bytes, uint32_t *length)
{
    const char *stop = skip_plain_text(at, end);
    if (G_UNLIKELY(stop == end || *stop != '"'))
        return read_escaped_string(tape, at, end, bytes, length);
    *bytes = at;
    *length = (uint32_t)(stop - at);
    return stop + 1;
}

static inline const char *read_name(TvTape *tape, const char *at, const char *end, TvItem *item)
{
    if (at == end || *at != '"')
        return NULL;
    /* Names repeat, so the processor foresees this loop and need not wait for a length. */
    const char *stop = at + 1;
    while (stop < end && (uint8_t)*stop > '"' && *stop != '\\')
        stop++;
    if (end - stop > 2 && stop[0] == '"' && stop[1] == ':') {
        item->name = at + 1;
        item->name_length = (uint32_t)(stop - item->name);
        return skip_spaces(stop + 2, end);
    }
    at = read_string(tape, at + 1, end, &item->name, &item->name_length);
    if (at == NULL)
        return NULL;
    at = skip_spaces(at, end);
    return at < end && *at == ':' ? skip_spaces(at + 1, end) : NULL;
}

static const char *read_word(const char *at, const char *end, const char *word)
{
    size_t length = strlen(word);
    return (size_t)(end - at) >= length && memcmp(at, word, length) == 0 ? at + length : NULL;
}

/* The value of the first `count` digits of a word, from 1 to 8, with no loop to mispredict. */
static inline uint64_t value_of_digits(uint64_t word, unsigned count)
{
    word = (word & EACH_BYTE(0x0f)) << (64 - 8 * count);
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
    return (word * 10000 + (word >> 32)) & UINT32_MAX;
}

static inline const char *read_number(const char *start, const char *end, TvItem *item)
{
    uint64_t word = tv_little_endian_64(start);
    uint64_t others = (((word ^ EACH_BYTE('0')) + EACH_BYTE(0x80 - 10)) | word) & EACH_BYTE(0x80);
    unsigned count = others == 0 ? 8 : (unsigned)__builtin_ctzll(others) / 8;
    const char *at = start + count;
    if (count > 0 && at < end && (*at == ',' || (*at | 0x20) == '}') &&
        (*start != '0' || count == 1)) {
        tv_item_set_scalar(item, TV_ITEM_WHOLE, (int64_t)value_of_digits(word, count));
        return at;
    }
    at = tv_numeral_end(start, end);
    if (at != NULL)
        tv_item_set_bytes(item, TV_ITEM_NUMBER, start, (size_t)(at - start));
    return at;
}

static inline const char *read_scalar(TvTape *tape, const char *at, const char *end, TvItem *item)
{
    if (*at == '"') {
        item->type = TV_ITEM_STRING;
        return read_string(tape, at + 1, end, &item->bytes, &item->length);
    }
    if (*at == 'n') {
        item->type = TV_ITEM_NULL;
        return read_word(at, end, "null");
    }
    if (*at == 't' || *at == 'f') {
        tv_item_set_scalar(item, TV_ITEM_BOOLEAN, *at == 't');
        return read_word(at, end, *at == 't' ? "true" : "false");
    }
    return read_number(at, end, item);
}

/* While an object or an array is open, its `integer` is the index of the one around it. */
typedef struct {
    int64_t index;
    bool is_object;
} Parent;

static inline const char *close_parents(TvTape *tape, const char *at, const char *end,
                                        Parent *parent)
{
    at = skip_spaces(at, end);
    while (at < end && *at == (parent->is_object ? '}' : ']') && parent->index != NO_PARENT) {
        tv_tape_close(tape, (size_t)parent->index);
        parent->index = tv_tape_item(tape, (size_t)parent->index)->integer;
        parent->is_object = parent->index != NO_PARENT &&
                            tv_tape_item(tape, (size_t)parent->index)->type == TV_ITEM_OBJECT;
        at = skip_spaces(at + 1, end);
    }
    return at;
}

bool tv_decode_json(TvTape *tape, const char *text, size_t length)
{
    const char *end = text + length;
    Parent parent = {.index = NO_PARENT};
    for (const char *at = skip_spaces(text, end);;) {
        TvItem *item = tv_tape_add(tape);
        if (parent.is_object)
            at = read_name(tape, at, end, item);
        if (at == NULL || at == end)
            return false;
        if (*at == '{' || *at == '[') {
            tv_item_set_scalar(item, *at == '{' ? TV_ITEM_OBJECT : TV_ITEM_ARRAY, parent.index);
            parent = (Parent){(int64_t)tv_tape_count(tape) - 1, *at == '{'};
            at = skip_spaces(at + 1, end);
            if (at == end || *at != (parent.is_object ? '}' : ']'))
                continue;
        } else {
            at = read_scalar(tape, at, end, item);
            if (at == NULL)
                return false;
        }
        at = close_parents(tape, at, end, &parent);
        if (parent.index == NO_PARENT)
            return at == end;
        if (at == end || *at != ',')
            return false;
        at = skip_spaces(at + 1, end);
    }
}
