/* Parses the user's options for FFmpeg into an AVDictionary. */
#ifndef FWR_MEDIA_FFMPEG_OPTIONS_H
#define FWR_MEDIA_FFMPEG_OPTIONS_H

#include <frameweir/status.h>

#include <libavutil/dict.h>

/* `texts` is a NULL-terminated list of "KEY=VALUE". `kind` is for messages. The caller frees
 * `*options`, even on failure. */
fwr_status fwr_options_parse(const char *kind, const char *const *texts, AVDictionary **options);

/* The first if `entry` is NULL; NULL after the last. */
static inline const AVDictionaryEntry *fwr_options_next(const AVDictionary *options,
                                                        const AVDictionaryEntry *entry) {
    return av_dict_get(options, "", entry, AV_DICT_IGNORE_SUFFIX);
}

#endif
