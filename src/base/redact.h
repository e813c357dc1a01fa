/* Keeps the credentials in a URL out of text; see also <frameweir/address.h>. */
#ifndef FWR_BASE_REDACT_H
#define FWR_BASE_REDACT_H

#include <frameweir/address.h>

/* Whether `name` holds a URL, even a mistyped one such as "rtsp:/camera". */
bool fwr_resembles_url(const char *name);

/* As fwr_redact(), and also masks the words of `url`'s login, path and query where they stand
 * alone, as they may in a server's answer or in FFmpeg's message about a URL that it misparsed. */
void fwr_redact_secrets_of(char *text, size_t size, const char *url);

#endif
