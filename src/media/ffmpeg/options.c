/* Splits options at their first equals sign. */
#include "media/ffmpeg/options.h"

#include "base/error.h"

#include <libavutil/mem.h>

#include <string.h>

fwr_status fwr_options_parse(const char *kind, const char *const *texts, AVDictionary **options) {
    for (; texts && *texts; texts++) {
        const char *equals = strchr(*texts, '=');

        if (!equals || equals == *texts)
            return fwr_fail(FWR_ERR_USAGE,
                            "the %s option \"%s\" is not KEY=VALUE; write it like crf=20", kind,
                            *texts);

        char *key = av_strndup(*texts, (size_t)(equals - *texts));
        if (!key ||
            av_dict_set(options, key, equals + 1, AV_DICT_DONT_STRDUP_KEY | AV_DICT_MATCH_CASE) < 0)
            return fwr_out_of_memory();
    }
    return FWR_OK;
}
