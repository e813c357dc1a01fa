/* Finds the URLs in a text, mistyped ones too, and cuts each down to its scheme, host and port. */
#include "base/redact.h"

#include "base/arith.h"

#include <string.h>
#include <strings.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define SPACES " \t\r\n"
#define HOST_CHARACTERS LETTERS DIGITS "-._"
#define MASK "***"

enum {
    MASK_LENGTH = sizeof MASK - 1,
    MAX_PORT_DIGITS = 5,
};

typedef struct span {
    const char *from, *to;
} span;

static bool is_one_of(char c, const char *set) {
    return c && strchr(set, c);
}

static const char *first_of(span text, const char *set) {
    while (text.from < text.to && !is_one_of(*text.from, set))
        text.from++;
    return text.from;
}

static const char *skip(span text, const char *set) {
    while (text.from < text.to && is_one_of(*text.from, set))
        text.from++;
    return text.from;
}

/* What follows the last @, or all of `text`. */
static span after_userinfo(span text) {
    const char *at = memrchr(text.from, '@', (size_t)(text.to - text.from));

    return (span){at ? at + 1 : text.from, text.to};
}

bool fwr_is_address(const char *name) {
    const size_t length = name ? strspn(name, LETTERS DIGITS "+-._") : 0;

    return length && strncmp(name + length, "://", 3) == 0;
}

static bool is_network_scheme(const char *word, size_t length) {
    static const char *const schemes[] = {
        "ftp",   "http", "https", "icecast", "rist", "rtmp", "rtmpe", "rtmps", "rtmpt", "rtp",
        "rtsps", "rtsp", "sftp",  "smb",     "srt",  "srtp", "tcp",   "tls",   "udp"};

    for (int i = 0; i < FWR_COUNT(schemes); i++) {
        if (strlen(schemes[i]) == length && strncasecmp(word, schemes[i], length) == 0)
            return true;
    }
    return false;
}

/* Whether the word begins as USER:PASSWORD@ does. */
static bool has_login(const char *word) {
    const size_t user = strspn(word, HOST_CHARACTERS);

    return is_one_of(word[0], LETTERS) && word[user] == ':' && !is_one_of(word[user + 1], "/\\") &&
           word[strcspn(word, "@" SPACES)] == '@';
}

/* Whether the word begins as 192.0.2.7:554/ does. */
static bool has_host_and_port(const char *word) {
    const size_t host = strspn(word, HOST_CHARACTERS);
    const size_t port = word[host] == ':' ? strspn(word + host + 1, DIGITS) : 0;

    return port > 1 && memchr(word, '.', host) && is_one_of(word[host + 1 + port], "/?");
}

/* If a URL begins at `word`, returns what follows its scheme and slashes. */
static const char *match_url(const char *text, const char *word) {
    const bool starts_name = word == text || is_one_of(word[-1], SPACES "'\"(=");
    const size_t length = strspn(word, LETTERS DIGITS);
    const char *mark = word + length, *rest = mark + strspn(mark, ":;/\\");

    if (word > text && length && is_one_of(word[-1], LETTERS DIGITS))
        return NULL;
    if (strncasecmp(word, "file:", 5) == 0 && !is_one_of(rest[strcspn(rest, "@" SPACES)], "@"))
        return NULL;
    if (strncmp(mark, "://", 3) == 0)
        return word > text && !length && is_one_of(word[-1], LETTERS DIGITS) ? NULL : rest;

    /* The scheme is right and its punctuation is not. "rtsp/a.mp4" and "a.srt:2" are files. */
    if (is_network_scheme(word, length) && (word == text || word[-1] != '.') &&
        (*mark == ':' || rest - mark > 1 || (rest > mark && has_login(rest))))
        return rest;
    if (!starts_name)
        return NULL;

    /* Both are wrong, or the scheme is missing. One letter would be a drive of Windows. */
    if (length > 1 && (strncmp(mark, ":/", 2) == 0 || (rest - mark > 1 && has_login(rest))))
        return rest;
    return has_login(word) || has_host_and_port(word) ? word : NULL;
}

static span authority_of(span url) {
    return (span){url.from, first_of(url, "/?#\\")};
}

/* The HOST[:PORT] that `text` begins with, or an empty span if it begins with anything else. */
static span host_and_port(span text) {
    const char *end = skip(text, HOST_CHARACTERS);

    if (text.from < text.to && *text.from == '[') {
        end = first_of(text, "]");
        end = end < text.to ? end + 1 : text.from;
    }
    if (end < text.to && *end == ':') {
        const char *port = end + 1;

        end = skip((span){port, text.to}, DIGITS);
        if (end == port || end - port > MAX_PORT_DIGITS)
            return (span){text.from, text.from};
    }
    return (span){text.from, end == text.to || is_one_of(*end, "/?#\\;& ") ? end : text.from};
}

static bool is_ip_address(span host) {
    const span name = {host.from, first_of(host, ":")};

    return *host.from == '[' ||
           (skip(name, DIGITS ".") == name.to && first_of(name, ".") < name.to);
}

/* `url` lacks its scheme. People paste passwords with any character in them, so an @ after a slash
 * may end a password as well as lie in a path. Where both readings hold, no host is given. */
static span find_host(span url) {
    const span authority = authority_of(url), path = {authority.to, url.to};
    const span host = host_and_port(after_userinfo(authority)), none = {url.to, url.to};
    const char *at = first_of(path, "@");

    if (at == url.to)
        return host;
    if (host.from < host.to)
        return is_ip_address(host) || first_of(authority, ":@") == authority.to ? host : none;
    if (after_userinfo(path).from != at + 1 || first_of(path, "=") < at)
        return none;
    return host_and_port((span){at + 1, url.to});
}

/* A URL in a sentence ends before white space and punctuation, unless that is in its password. */
static const char *end_in_text(const char *rest) {
    const char *end = rest + strcspn(rest, SPACES), *at = end + strcspn(end, "@\r\n");
    span word = {rest, end};

    while (word.to > rest && is_one_of(word.to[-1], ".,;:)'\""))
        word.to--;

    const span host = find_host(word);
    if (*at == '@' && host.from == host.to && first_of(word, ":") < word.to &&
        first_of(word, "@") == word.to) {
        word.to = at + strcspn(at, SPACES);
        while (is_one_of(word.to[-1], ".,;:)'\""))
            word.to--;
    }
    return word.to;
}

/* What follows the scheme of the first URL from `from` on; NULL if there is none. */
static const char *find_url(const char *text, const char *from) {
    const char *rest = NULL;

    while (*from && !(rest = match_url(text, from)))
        from++;
    return rest;
}

bool fwr_resembles_url(const char *name) {
    return find_url(name, name) != NULL;
}

void fwr_redact(char *text, size_t size, bool whole) {
    if (!text || !size)
        return;

    for (const char *next = text, *rest; (rest = find_url(text, next));) {
        const span url = {rest, whole && next == text ? strchr(rest, '\0') : end_in_text(rest)};
        const span host = find_host(url);
        const size_t length = (size_t)(host.to - host.from);
        char *kept = text + (rest - text);

        memmove(kept, host.from, length);
        memmove(kept + length, url.to, strlen(url.to) + 1);
        next = kept + length;
        if (next == text && *next)
            next++;
    }
}

static void mask_word(char *text, const char *word, size_t length) {
    for (char *at = text; length >= MASK_LENGTH && *at; at++) {
        if (strncmp(at, word, length) == 0 && !is_one_of(at[length], LETTERS DIGITS) &&
            !(at > text && is_one_of(at[-1], LETTERS DIGITS))) {
            memset(at, MASK[0], MASK_LENGTH);
            memmove(at + MASK_LENGTH, at + length, strlen(at + length) + 1);
        }
    }
}

/* The names of parameters are ordinary words, such as "timeout". */
static void mask_words(char *text, span secret) {
    while (secret.from < secret.to) {
        const char *to = first_of(secret, ":/?#&;=@, ");

        if (*to != '=' || to + 1 == secret.to || to[1] == '=')
            mask_word(text, secret.from, (size_t)(to - secret.from));
        secret.from = to + (to < secret.to);
    }
}

void fwr_redact_secrets_of(char *text, size_t size, const char *url) {
    const char *rest = url ? find_url(url, url) : NULL;

    fwr_redact(text, size, false);
    if (rest) {
        const span all = {rest, strchr(rest, '\0')}, host = find_host(all);

        mask_words(text, (span){all.from, host.from});
        mask_words(text, (span){host.to, all.to});
    }
}
