/* Replaces what a terminal would interpret. */
#include <frameweir/address.h>

#include <string.h>

/* The bytes of the character at `c`, or 0 if it is not well-formed UTF-8 (RFC 3629). */
static size_t utf8_length(const unsigned char *c) {
    if (c[0] < 0x80)
        return 1;
    if (c[0] < 0xc2 || c[0] > 0xf4)
        return 0;

    /* The second byte's range rules out overlong forms, surrogates and all beyond U+10FFFF. */
    const size_t length = c[0] < 0xe0 ? 2 : c[0] < 0xf0 ? 3 : 4;
    const int low = c[0] == 0xe0 ? 0xa0 : c[0] == 0xf0 ? 0x90 : 0x80;
    const int high = c[0] == 0xed ? 0x9f : c[0] == 0xf4 ? 0x8f : 0xbf;

    if (c[1] < low || c[1] > high)
        return 0;
    for (size_t i = 2; i < length; i++) {
        if ((c[i] & 0xc0) != 0x80)
            return 0;
    }
    return length;
}

static bool is_control(const unsigned char *c) {
    return c[0] < ' ' || c[0] == 0x7f || (c[0] == 0xc2 && c[1] < 0xa0);
}

void fwr_make_printable(char *text, bool multiline) {
    char *out = text;

    if (!text)
        return;
    while (*text) {
        const unsigned char *c = (const unsigned char *)text;
        const size_t length = utf8_length(c);

        if (length && (!is_control(c) || (multiline && (*c == '\n' || *c == '\t')))) {
            memmove(out, text, length);
            out += length;
        } else {
            *out++ = '?';
        }
        text += length ? length : 1;
    }
    *out = '\0';
}
