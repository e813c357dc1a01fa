/* Finds the parts of a URL that may be secret, and masks them. In doubt it masks. */
#include "base/redact.h"

#include "base/arith.h"

#include <string.h>
#include <strings.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define MASK "***"

enum {
    MASK_LENGTH = sizeof MASK - 1,
    MIN_TOKEN_LENGTH = 14, /* of a path segment, without its extension, to be taken for a token */
    MIN_SECRET_LENGTH = 3, /* of a secret that is masked outside its URL */
};

typedef struct span {
    size_t from, to;
} span;

/* What is secret in a URL, from left to right. Any may be empty. */
typedef struct secrets {
    span userinfo, directories, tail;
} secrets;

static size_t scheme_length(const char *name) {
    const size_t length = strspn(name, LETTERS DIGITS "+-._");

    return length && strncmp(name + length, "://", 3) == 0 ? length : 0;
}

bool fwr_is_address(const char *name) {
    return name && scheme_length(name);
}

static size_t first_of(const char *text, size_t from, size_t to, const char *set) {
    return from >= to ? to : FWR_MIN(from + strcspn(text + from, set), to);
}

/* Cameras take "user=admin&password=..." in the path, and ingest servers a key. */
static bool is_public_segment(const char *text, size_t from, size_t to) {
    size_t stem = to;

    if (strncmp(text + from, MASK "/", MASK_LENGTH + 1) == 0)
        return true;
    while (stem > from && to - stem <= sizeof "m3u8" && text[stem] != '.')
        stem--;
    if (text[stem] != '.')
        stem = to;
    return from + strspn(text + from, LETTERS DIGITS "-._") >= to && stem - from < MIN_TOKEN_LENGTH;
}

/* People paste passwords with any character in them, so the userinfo reaches to the last @. If that
 * one may instead lie in a query, what follows it is no safer than what precedes it. */
static secrets find_secrets(const char *url, size_t end) {
    const size_t start = (size_t)(strstr(url, "://") - url) + 3;
    const char *at = memrchr(url + start, '@', end - start);
    const size_t host = at ? (size_t)(at - url) + 1 : start;
    const span userinfo = {start, at ? host - 1 : start};

    if (first_of(url, first_of(url, start, host, "/?"), host, "=") < host)
        return (secrets){.tail = {start, end}};

    /* All after an RTMP application's name is the stream key. */
    const bool rtmp = strncasecmp(url, "rtmp", 4) == 0;
    const size_t path = first_of(url, host, end, "/?#;& ");
    size_t tail = path, last = path;
    int depth = 0;

    for (; tail < end && url[tail] == '/'; depth++) {
        const size_t next = first_of(url, tail + 1, end, "/?#");
        const bool key = rtmp && (depth || next == end || url[next] != '/');

        if (key || !is_public_segment(url, tail + 1, next))
            break;
        last = tail;
        tail = next;
    }

    /* IPTV servers take /USER/PASSWORD/CHANNEL, so two directory segments are never shown. */
    if (depth >= 2 && tail < end && url[tail] == '/')
        tail = path;
    return (secrets){.userinfo = userinfo,
                     .directories =
                         depth > 2 && tail > path ? (span){path + 1, last} : (span){0, 0},
                     .tail = {FWR_MIN(tail + 1, end), end}};
}

/* Returns where the text that followed `secret` now begins. */
static size_t mask(char *text, size_t size, span secret) {
    if (secret.from == secret.to)
        return secret.to;

    const size_t after = FWR_MIN(secret.from + MASK_LENGTH, size - 1);
    const size_t kept = FWR_MIN(strlen(text + secret.to), size - 1 - after);

    memmove(text + after, text + secret.to, kept);
    memset(text + secret.from, MASK[0], after - secret.from);
    text[after + kept] = '\0';
    return after;
}

/* Leaves out the punctuation of the sentence around it. */
static size_t length_in_text(const char *url) {
    size_t length = strcspn(url, " \t\r\n");

    while (strchr(".,;:)'\"", url[length - 1]))
        length--;
    return length;
}

void fwr_redact(char *text, size_t size, bool whole) {
    if (!text || !size)
        return;

    for (char *mark = strstr(text, "://"); mark; mark = strstr(mark + 1, "://")) {
        char *url = mark;

        while (url > text && strchr(LETTERS DIGITS, url[-1]))
            url--;

        const size_t capacity = size - (size_t)(url - text);
        const bool all = whole && mark == text + scheme_length(text);
        const secrets found = find_secrets(url, all ? strlen(url) : length_in_text(url));

        mask(url, capacity, found.tail);
        mask(url, capacity, found.directories);
        mask(url, capacity, found.userinfo);
    }
}

static bool is_in_word(char c) {
    return c && strchr(LETTERS DIGITS, c);
}

static void mask_word(char *text, size_t size, const char *word, size_t length) {
    for (size_t at = 0; length >= MIN_SECRET_LENGTH && text[at];) {
        if (strncmp(text + at, word, length) == 0 && !is_in_word(text[at + length]) &&
            !(at && is_in_word(text[at - 1])))
            at = mask(text, size, (span){at, at + length});
        else
            at++;
    }
}

/* The names of parameters are ordinary words, such as "timeout". */
static void mask_words(char *text, size_t size, const char *url, span secret) {
    for (size_t from = secret.from; from < secret.to;) {
        const size_t to = first_of(url, from, secret.to, ":/?#&;=@, ");

        if (url[to] != '=' || to + 1 == secret.to || url[to + 1] == '=')
            mask_word(text, size, url + from, to - from);
        from = to + 1;
    }
}

void fwr_redact_secrets_of(char *text, size_t size, const char *url) {
    if (fwr_is_address(url)) {
        const secrets found = find_secrets(url, strlen(url));

        mask_words(text, size, url, found.userinfo);
        mask_words(text, size, url, found.directories);
        mask_words(text, size, url, found.tail);
    }
    fwr_redact(text, size, false);
}
