#include "format/utf8.h"

#include "model/value_text.h"

#ifdef __x86_64__
#include <immintrin.h>

#define VECTOR __attribute__((target("avx2")))

/* Keiser and Lemire, "Validating UTF-8 in less than one instruction per byte" (2021): three half
 * bytes of each pair of bytes name the faults that the pair may have; a fault is one all name. */
enum {
    SHORT = 1,       /* a lead byte with no continuation */
    LONG = 2,        /* a continuation after ASCII */
    PADDED_3 = 4,    /* E0 80..9F */
    LARGE = 8,       /* F4 90 and above */
    SURROGATE = 16,  /* ED A0..BF */
    PADDED_2 = 32,   /* C0, C1 */
    EDGE_4 = 64,     /* F0 80..8F, and F5 80 and above */
    CONTINUED = 128, /* two continuations, which is right only in a longer character */
    ANY = SHORT | LONG | CONTINUED,
    HIGH = ANY | LARGE | EDGE_4,
    TAIL = LONG | PADDED_2 | CONTINUED,
};

/* clang-format off */
static const uint8_t by_first_high[16] = {
    LONG, LONG, LONG, LONG, LONG, LONG, LONG, LONG, CONTINUED, CONTINUED, CONTINUED, CONTINUED,
    SHORT | PADDED_2, SHORT, SHORT | PADDED_3 | SURROGATE, SHORT | LARGE | EDGE_4};
static const uint8_t by_first_low[16] = {
    ANY | PADDED_2 | PADDED_3 | EDGE_4, ANY | PADDED_2, ANY, ANY, ANY | LARGE,
    HIGH, HIGH, HIGH, HIGH, HIGH, HIGH, HIGH, HIGH, HIGH | SURROGATE, HIGH, HIGH};
static const uint8_t by_second_high[16] = {
    SHORT, SHORT, SHORT, SHORT, SHORT, SHORT, SHORT, SHORT, TAIL | PADDED_3 | EDGE_4,
    TAIL | PADDED_3 | LARGE, TAIL | SURROGATE | LARGE, TAIL | SURROGATE | LARGE,
    SHORT, SHORT, SHORT, SHORT};
/* clang-format on */

VECTOR static inline __m256i look_up(const uint8_t table[16], __m256i bytes)
{
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)),
                               bytes & _mm256_set1_epi8(15));
}

VECTOR static inline __m256i find_faults(__m256i before, __m256i bytes)
{
    __m256i shifted = _mm256_permute2x128_si256(before, bytes, 0x21);
    __m256i first = _mm256_alignr_epi8(bytes, shifted, 15);
    __m256i faults = look_up(by_first_high, _mm256_srli_epi16(first, 4)) &
                     look_up(by_first_low, first) &
                     look_up(by_second_high, _mm256_srli_epi16(bytes, 4));
    __m256i due = _mm256_subs_epu8(_mm256_alignr_epi8(bytes, shifted, 14), _mm256_set1_epi8(0x60)) |
                  _mm256_subs_epu8(_mm256_alignr_epi8(bytes, shifted, 13), _mm256_set1_epi8(0x70));
    return faults ^ (due & _mm256_set1_epi8((char)CONTINUED));
}

VECTOR static size_t skip_ascii(const char *text, size_t length)
{
    size_t at = 0;
    for (; at + 4 * sizeof(__m256i) <= length; at += 4 * sizeof(__m256i)) {
        const __m256i_u *bytes = (const void *)(text + at);
        if (_mm256_movemask_epi8(bytes[0] | bytes[1] | bytes[2] | bytes[3]) != 0)
            break;
    }
    return at;
}

VECTOR static bool is_utf8_vector(const char *text, size_t length)
{
    __m256i before = _mm256_setzero_si256();
    __m256i faults = before;
    size_t at = skip_ascii(text, length);
    for (; at + sizeof before <= length; at += sizeof before) {
        __m256i bytes = _mm256_loadu_si256((const void *)(text + at));
        faults |= find_faults(before, bytes);
        before = bytes;
    }
    __m256i rest = _mm256_setzero_si256();
    memcpy(&rest, text + at, length - at);
    faults |= find_faults(before, rest);
    return _mm256_testz_si256(faults, faults);
}
#endif

static bool is_utf8(const char *text, size_t length)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return is_utf8_vector(text, length);
#endif
    return tv_is_utf8(text, length);
}

size_t tv_utf8_valid_length(const char *text, size_t length)
{
    if (length == 0 || is_utf8(text, length))
        return length;
    const char *at = text;
    while (!g_utf8_validate_len(at, length - (size_t)(at - text), &at) && *at == '\0')
        at++;
    return (size_t)(at - text);
}
