#include "format/csv_split.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Room for the positions is made a window at a time, so that one long field needs little. */
enum { BLOCK = 64, WINDOW = 16 << 10 };

/* A bit for each byte of a block. */
typedef struct {
    uint64_t separators;
    uint64_t breaks;
    uint64_t quotes;
    uint64_t pads;
} Marks;

typedef Marks (*Classifier)(const char *block, TvCsvSyntax syntax);

ALWAYS_INLINE uint64_t word_matches(uint64_t word, char byte)
{
    const uint64_t low = UINT64_C(0x7f7f7f7f7f7f7f7f);
    uint64_t difference = word ^ UINT64_C(0x0101010101010101) * (uint8_t)byte;
    uint64_t equal = ~(((difference & low) + low) | difference | low);
    return equal * UINT64_C(0x0002040810204081) >> 56;
}

ALWAYS_INLINE Marks classify_portable(const char *block, TvCsvSyntax syntax)
{
    Marks marks = {0};
    for (unsigned at = 0; at < BLOCK; at += 8) {
        uint64_t word = 0;
        memcpy(&word, block + at, sizeof word);
        marks.separators |= word_matches(word, syntax.separator) << at;
        marks.breaks |= (word_matches(word, '\n') | word_matches(word, '\r')) << at;
        marks.quotes |= word_matches(word, syntax.quote) << at;
        marks.pads |= syntax.padded ? word_matches(word, ' ') << at : 0;
    }
    return marks;
}

ALWAYS_INLINE uint64_t running_parity(uint64_t bits)
{
#pragma GCC unroll 6
    for (unsigned shift = 1; shift < BLOCK; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

/* Takes what is quoted out of `marks`, moves `state` past the block's `last` bit, and returns the
 * misquotes. Quotes are paired by parity; one that cannot open a field is dropped from the count.
 */
ALWAYS_INLINE uint64_t resolve_quotes(Marks *marks, TvCsvState *state, uint64_t last)
{
    uint64_t delimiters = marks->separators | marks->breaks;
    uint64_t quotes = marks->quotes;
    /* The sum carries each field's start along the spaces that follow it. */
    uint64_t starts = delimiters << 1 | (*state == TV_CSV_AT_FIELD);
    starts |= (marks->pads + (starts & marks->pads)) ^ marks->pads;
    uint64_t inside = 0;
    uint64_t closed = 0;
    for (uint64_t stray = 0;; quotes ^= stray & -stray) {
        inside = running_parity(quotes) ^ -(uint64_t)(*state == TV_CSV_IN_QUOTES);
        closed = (quotes & ~inside) << 1 | (*state == TV_CSV_AFTER_QUOTES);
        stray = quotes & inside & ~(starts | closed);
        if (stray == 0)
            break;
    }
    marks->separators &= ~inside;
    marks->breaks &= ~inside;
    *state = inside & last                                  ? TV_CSV_IN_QUOTES
             : quotes & last                                ? TV_CSV_AFTER_QUOTES
             : (delimiters | (starts & marks->pads)) & last ? TV_CSV_AT_FIELD
                                                            : TV_CSV_IN_BARE;
    return closed & ~(delimiters | quotes) & (last | (last - 1));
}

ALWAYS_INLINE uint64_t read_block(Marks *marks, TvCsvState *state, size_t left)
{
    uint64_t last = UINT64_C(1) << (MIN(left, BLOCK) - 1);
    uint64_t present = last | (last - 1);
    marks->quotes &= present & ~marks->breaks;
    marks->separators &= present;
    marks->breaks &= present;
    if ((marks->quotes | marks->pads) != 0 || *state >= TV_CSV_IN_QUOTES)
        return resolve_quotes(marks, state, last);
    *state = (marks->separators | marks->breaks) & last ? TV_CSV_AT_FIELD : TV_CSV_IN_BARE;
    return 0;
}

/* Both writers go past the last bit rather than branch on each. Their stores are volatile because
 * the compiler would otherwise gather them into vectors, which is slower. */
ALWAYS_INLINE uint32_t *write_positions(uint32_t *out, uint64_t bits, uint32_t base)
{
    uint32_t *end = out + __builtin_popcountll(bits);
    do {
#pragma GCC unroll 12
        for (unsigned i = 0; i < 12; i++, bits &= bits - 1)
            *(volatile uint32_t *)out++ =
                base + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
    } while (bits != 0);
    return end;
}

ALWAYS_INLINE uint32_t *write_ranks(uint32_t *out, uint64_t bits, uint64_t among, uint32_t base)
{
    uint32_t *end = out + __builtin_popcountll(bits);
    do {
#pragma GCC unroll 3
        for (unsigned i = 0; i < 3; i++, bits &= bits - 1)
            *(volatile uint32_t *)out++ =
                base + (uint32_t)__builtin_popcountll(among & (bits - 1) & ~bits);
    } while (bits != 0);
    return end;
}

static uint32_t *reserve_positions(TvBuffer *buffer, size_t count)
{
    return (uint32_t *)(void *)tv_buffer_reserve(buffer, count * sizeof(uint32_t));
}

static void add_misquotes(TvCsvSplit *split, uint64_t bits, size_t base)
{
    uint32_t *out = reserve_positions(&split->misquotes, BLOCK);
    tv_buffer_commit(&split->misquotes, (char *)write_positions(out, bits, (uint32_t)base));
}

ALWAYS_INLINE void split_window(TvCsvSplit *split, TvCsvSyntax syntax, const char *text,
                                size_t from, size_t to, Classifier classify)
{
    uint32_t *ends = reserve_positions(&split->ends, to - from);
    uint32_t *rows = reserve_positions(&split->rows, to - from);
    const uint32_t *first_end = tv_csv_positions(&split->ends);
    TvCsvState state = split->state;
    for (size_t at = from; at < to; at += BLOCK) {
        Marks marks = classify(text + at, syntax);
        uint64_t misquotes = G_LIKELY(to - at >= BLOCK) ? read_block(&marks, &state, BLOCK)
                                                        : read_block(&marks, &state, to - at);
        if (G_UNLIKELY(misquotes != 0))
            add_misquotes(split, misquotes, at);
        uint64_t delimiters = marks.separators | marks.breaks;
        rows = write_ranks(rows, marks.breaks, delimiters, (uint32_t)(ends - first_end));
        ends = write_positions(ends, delimiters, (uint32_t)at);
    }
    split->state = state;
    tv_buffer_commit(&split->ends, (char *)ends);
    tv_buffer_commit(&split->rows, (char *)rows);
}

ALWAYS_INLINE TvCsvState skip_blocks(TvCsvState state, TvCsvSyntax syntax, const char *text,
                                     size_t length, Classifier classify)
{
    for (size_t at = 0; at < length; at += BLOCK) {
        Marks marks = classify(text + at, syntax);
        read_block(&marks, &state, length - at);
    }
    return state;
}

#ifdef __x86_64__
#define VECTOR __attribute__((target("avx2,bmi,bmi2,popcnt")))

static bool use_vectors(TvCsvSyntax syntax)
{
    return !syntax.portable && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

VECTOR ALWAYS_INLINE uint64_t block_matches(__m256i low, __m256i high, char byte)
{
    __m256i wanted = _mm256_set1_epi8(byte);
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, wanted)) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(high, wanted)) << 32;
}

VECTOR ALWAYS_INLINE Marks classify_vector(const char *block, TvCsvSyntax syntax)
{
    __m256i low = _mm256_loadu_si256((const void *)block);
    __m256i high = _mm256_loadu_si256((const void *)(block + 32));
    return (Marks){block_matches(low, high, syntax.separator),
                   block_matches(low, high, '\n') | block_matches(low, high, '\r'),
                   block_matches(low, high, syntax.quote),
                   syntax.padded ? block_matches(low, high, ' ') : 0};
}

VECTOR static void split_vector(TvCsvSplit *split, TvCsvSyntax syntax, const char *text,
                                size_t from, size_t to)
{
    split_window(split, syntax, text, from, to, classify_vector);
}

VECTOR static TvCsvState skip_vector(TvCsvState state, TvCsvSyntax syntax, const char *text,
                                     size_t length)
{
    return skip_blocks(state, syntax, text, length, classify_vector);
}
#endif

void tv_csv_split(TvCsvSplit *split, TvCsvSyntax syntax, const char *text, size_t from, size_t to)
{
    for (; from < to; from += WINDOW) {
#ifdef __x86_64__
        if (use_vectors(syntax)) {
            split_vector(split, syntax, text, from, MIN(to, from + WINDOW));
            continue;
        }
#endif
        split_window(split, syntax, text, from, MIN(to, from + WINDOW), classify_portable);
    }
}

TvCsvState tv_csv_skip(TvCsvState state, TvCsvSyntax syntax, const char *text, size_t length)
{
    /* With no quote, only the last byte counts. */
    if (!syntax.padded && memchr(text, syntax.quote, length) == NULL)
        return skip_blocks(state, syntax, text + length - 1, 1, classify_portable);
#ifdef __x86_64__
    if (use_vectors(syntax))
        return skip_vector(state, syntax, text, length);
#endif
    return skip_blocks(state, syntax, text, length, classify_portable);
}

void tv_csv_split_reset(TvCsvSplit *split, TvCsvState state)
{
    split->state = state;
    split->ends.length = split->rows.length = split->misquotes.length = 0;
    tv_buffer_append(&split->ends, &(uint32_t){UINT32_MAX}, sizeof(uint32_t));
    tv_buffer_append(&split->rows, &(uint32_t){0}, sizeof(uint32_t));
}

void tv_csv_split_clear(TvCsvSplit *split)
{
    tv_buffer_clear(&split->ends);
    tv_buffer_clear(&split->rows);
    tv_buffer_clear(&split->misquotes);
}

size_t tv_csv_used_width(TvCsvRow row)
{
    size_t width = row.width;
    while (width > 0 && tv_csv_trim(tv_csv_field(row, width - 1)).length == 0)
        width--;
    return width;
}

uint32_t tv_csv_next_misquote(const TvCsvSplit *split, uint32_t from)
{
    const uint32_t *positions = tv_csv_positions(&split->misquotes);
    for (size_t i = 0; i < split->misquotes.length / sizeof *positions; i++)
        if (positions[i] >= from)
            return positions[i];
    return UINT32_MAX;
}
