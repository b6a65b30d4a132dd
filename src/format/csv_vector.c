#include "format/csv_vector.h"

#include "model/calendar.h"

#ifdef __x86_64__
#include <immintrin.h>

#define VECTOR __attribute__((target("avx2")))
#define INLINE VECTOR static inline __attribute__((always_inline))
#define EACH(lane) _mm256_set1_epi64x((int64_t)(lane))

enum { LANES = 4 };

/* A cell in each 64-bit lane. */
typedef struct {
    const char *starts[LANES];
    __m256i lengths;
} Cells;

/* Returns the values, and sets bits of `faults` in the lanes that are not plain. */
typedef __m256i (*Converter)(const Cells *cells, __m256i *faults);

INLINE int64_t load_word(const void *bytes)
{
    int64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

INLINE Cells find_cells(const char *text, const uint32_t *ends, const uint32_t *rows)
{
    Cells cells;
    int64_t bounds[LANES];
#pragma GCC unroll 4
    for (size_t i = 0; i < LANES; i++) {
        bounds[i] = load_word(ends + rows[i]);
        cells.starts[i] = text + (uint32_t)(ends[rows[i]] + 1U);
    }
    __m256i pairs = _mm256_set_epi64x(bounds[3], bounds[2], bounds[1], bounds[0]);
    cells.lengths = _mm256_add_epi32(_mm256_srli_epi64(pairs, 32), ~pairs) & EACH(UINT32_MAX);
    return cells;
}

INLINE __m256i load_bytes(const Cells *cells, size_t offset)
{
    return _mm256_set_epi64x(
        load_word(cells->starts[3] + offset), load_word(cells->starts[2] + offset),
        load_word(cells->starts[1] + offset), load_word(cells->starts[0] + offset));
}

/* Eight digits as four numbers of 16 bits. */
INLINE __m256i join_pairs(__m256i digits, __m256i *faults)
{
    *faults |= _mm256_subs_epu8(digits, _mm256_set1_epi8(9));
    return _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
}

INLINE __m256i convert_integers(const Cells *cells, __m256i *faults)
{
    __m256i digits = load_bytes(cells, 0) ^ _mm256_set1_epi8('0');
    __m256i zero_first = _mm256_cmpeq_epi64(digits & EACH(0xff), EACH(0));
    __m256i later = cells->lengths - EACH(1);
    *faults = (later & EACH(~7)) | (later & zero_first);
    digits = _mm256_sllv_epi64(digits, EACH(64) - _mm256_slli_epi64(cells->lengths, 3));
    __m256i fours = _mm256_madd_epi16(join_pairs(digits, faults), _mm256_set1_epi32(1 << 16 | 100));
    return _mm256_mul_epu32(fours, EACH(10000)) + _mm256_srli_epi64(fours, 32);
}

/* As `tv_days_from_civil`, with its divisions as products and shifts. */
INLINE __m256i count_days(__m256i year, __m256i month, __m256i day)
{
    __m256i early = _mm256_cmpgt_epi64(EACH(3), month);
    year += EACH(400) + early;
    month += (early & EACH(12)) - EACH(3);
    __m256i century = _mm256_srli_epi64(_mm256_mul_epu32(year, EACH(5243)), 19);
    return _mm256_srli_epi64(_mm256_mul_epu32(year, EACH(1461)), 2) - century +
           _mm256_srli_epi64(century, 2) +
           _mm256_srli_epi64(_mm256_mul_epu32(month, EACH(979)) + EACH(15), 5) + day -
           EACH(1 + TV_DAYS_BEFORE_EPOCH);
}

/* Leap days are left to the caller. */
INLINE __m256i convert_dates(const Cells *cells, __m256i *faults)
{
    const __m256i month_lengths = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 0, 0, 0));
    __m256i head = load_bytes(cells, 0);
    *faults = (cells->lengths ^ EACH(10)) |
              ((_mm256_srli_epi64(head, 32) & EACH(0xff0000ff)) ^ EACH('-' << 24 | '-'));
    __m256i digits = (head & EACH(UINT32_MAX)) |
                     (_mm256_srli_epi64(head, 8) & EACH(0xffffULL << 32)) |
                     (load_bytes(cells, 2) & EACH(0xffffULL << 48));
    __m256i pairs = join_pairs(digits ^ _mm256_set1_epi8('0'), faults);
    __m256i month = _mm256_srli_epi64(pairs, 32) & EACH(0xffff);
    __m256i day = _mm256_srli_epi64(pairs, 48);
    *faults |= (month & EACH(~15)) | _mm256_cmpeq_epi64(day, EACH(0)) |
               _mm256_cmpgt_epi64(day, _mm256_shuffle_epi8(month_lengths, month));
    return count_days(_mm256_madd_epi16(pairs, EACH(1 << 16 | 100)), month, day);
}

INLINE size_t convert_column(const TvCsvBatch *batch, size_t column, TvKind kind, TvValue *values,
                             size_t stride, uint16_t *rest, Converter convert)
{
    G_STATIC_ASSERT(sizeof(TvValue) == 16 && offsetof(TvValue, kind) == 12);
    const TvCsvBatch local = *batch;
    const __m256i kinds = EACH((uint64_t)kind << 32);
    size_t count = 0;
    size_t row = 0;
    for (; row + LANES <= local.count; row += LANES, values += LANES * stride) {
        Cells cells = find_cells(local.text, local.ends + column, local.rows + row);
        __m256i faults;
        __m256i results = convert(&cells, &faults);
        _mm256_storeu2_m128i((void *)(values + 2 * stride), (void *)values,
                             _mm256_unpacklo_epi64(results, kinds));
        _mm256_storeu2_m128i((void *)(values + 3 * stride), (void *)(values + stride),
                             _mm256_unpackhi_epi64(results, kinds));
        int plain = _mm256_movemask_pd((__m256d)_mm256_cmpeq_epi64(faults, EACH(0)));
        for (unsigned odd = (unsigned)plain ^ 15; G_UNLIKELY(odd != 0); odd &= odd - 1)
            rest[count++] = (uint16_t)(row + (size_t)__builtin_ctz(odd));
    }
    while (row < local.count)
        rest[count++] = (uint16_t)row++;
    return count;
}

VECTOR static size_t convert_kind(const TvCsvBatch *batch, size_t column, TvKind kind,
                                  TvValue *values, size_t stride, uint16_t *rest)
{
    if (kind == TV_INTEGER)
        return convert_column(batch, column, kind, values, stride, rest, convert_integers);
    return convert_column(batch, column, kind, values, stride, rest, convert_dates);
}
#endif

bool tv_csv_convert_vector(G_GNUC_UNUSED const TvCsvBatch *batch, G_GNUC_UNUSED size_t column,
                           G_GNUC_UNUSED TvKind kind, G_GNUC_UNUSED TvValue *values,
                           G_GNUC_UNUSED size_t stride, G_GNUC_UNUSED uint16_t *rest,
                           G_GNUC_UNUSED size_t *rest_count)
{
#ifdef __x86_64__
    if ((kind == TV_INTEGER || kind == TV_DATE) && __builtin_cpu_supports("avx2")) {
        *rest_count = convert_kind(batch, column, kind, values, stride, rest);
        return true;
    }
#endif
    return false;
}
