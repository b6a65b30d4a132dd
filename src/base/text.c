#include "base/text.h"

#include <math.h>
#include <string.h>

static bool steers_terminal(gunichar character)
{
    bool reorders = (character >= 0x202a && character <= 0x202e) ||
                    (character >= 0x2066 && character <= 0x2069);
    return reorders || g_unichar_iscntrl(character);
}

char *tv_text_printable(const char *text, bool keep_line_ends)
{
    GString *out = g_string_new(NULL);
    while (*text != '\0') {
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (!g_unichar_validate(character)) {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
            continue;
        }
        if (!steers_terminal(character) || (character == '\n' && keep_line_ends))
            g_string_append_unichar(out, character);
        else if (character == '\n' || character == '\r')
            g_string_append(out, character == '\n' ? "\\n" : "\\r");
        else if (character == '\t')
            g_string_append(out, "\\t");
        else
            g_string_append_printf(out, "\\u%04x", character);
        text = g_utf8_next_char(text);
    }
    return g_string_free(out, FALSE);
}

size_t tv_text_width(const char *text)
{
    size_t width = 0;
    for (; *text != '\0'; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        if (!g_unichar_iszerowidth(character))
            width += g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

char *tv_text_count(uint64_t count)
{
    GString *digits = g_string_new(NULL);
    g_string_printf(digits, "%" G_GUINT64_FORMAT, count);
    for (gssize at = (gssize)digits->len - 3; at > 0; at -= 3)
        g_string_insert_c(digits, at, ',');
    return g_string_free(digits, FALSE);
}

static const char units[] = "KMGT";

char *tv_text_size(uint64_t bytes)
{
    if (bytes < 1024)
        return g_strdup_printf("%u B", (unsigned)bytes);
    double amount = (double)bytes / 1024;
    const char *unit = units;
    for (; amount >= 1024 && unit[1] != '\0'; unit++)
        amount /= 1024;
    return g_strdup_printf("%.1f %ciB", amount, *unit);
}

bool tv_text_read_size(const char *text, uint64_t *bytes)
{
    if (!g_regex_match_simple("^[0-9]+(\\.[0-9]+)? ?([KMGT]i?)?B?$", text, G_REGEX_CASELESS, 0))
        return false;
    char *end = NULL;
    double amount = g_ascii_strtod(text, &end);
    end += *end == ' ';
    const char *unit = *end != '\0' ? strchr(units, g_ascii_toupper(*end)) : NULL;
    if (unit != NULL)
        amount = ldexp(amount, 10 * (int)(unit - units + 1));
    if (amount >= 0x1p63)
        return false;
    *bytes = (uint64_t)amount;
    return true;
}
