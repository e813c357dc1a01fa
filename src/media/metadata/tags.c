/* Selects the tags that describe a video's content, and fits timecode and chapters to a range. */
#include "media/metadata/tags.h"

#include "base/arith.h"
#include "base/bytes.h"
#include "media/ffmpeg/options.h"

#include <libavutil/avstring.h>
#include <libavutil/timecode.h>

#include <string.h>

#define FREE_TAG_MUXERS "matroska,webm,nut,flv,asf,ogg,ogv"

/* These describe the old file's encoding, or are written from other fields. */
static bool is_descriptive(const AVDictionaryEntry *tag) {
    static const char *const parts[] = {"location",   "gps",          "latitude",  "longitude",
                                        "xyz",        "creationdate", "spherical", "_statistics_",
                                        "number_of_", "duration",     "bps-",      "id3v2_priv"};

    for (int i = 0; i < FWR_COUNT(parts); i++) {
        if (av_stristr(tag->key, parts[i]))
            return false;
    }
    /* The comment of a part would mark the output as an unfinished part. */
    return tag->key[0] && tag->value[0] && !av_strstart(tag->value, "frameweir part ", NULL) &&
           !av_match_name(tag->key,
                          "major_brand,minor_version,compatible_brands,encoder,software,vendor_id,"
                          "handler_name,creation_time,timecode,rotate,stereo_mode,alpha_mode,bps,"
                          "variant_bitrate,itunsmpb,encoder_options,xmp");
}

/* Bytes that are not UTF-8 are taken as Latin-1, which older formats use. */
static void add_as_utf8(fwr_bytes *to, const char *text) {
    const uint8_t *at = (const uint8_t *)text, *end = at + strlen(text);

    while (at < end) {
        const uint8_t *start = at;
        int32_t code;

        if (av_utf8_decode(&code, &at, end, 0) >= 0) {
            fwr_bytes_add(to, start, (size_t)(at - start));
        } else {
            fwr_bytes_print(to, "%c%c", 0xc0 | *start >> 6, 0x80 | (*start & 0x3f));
            at = start + 1;
        }
    }
}

fwr_status fwr_tags_copy_descriptive(AVDictionary **to, const AVDictionary *from) {
    bool failed = false;

    for (const AVDictionaryEntry *tag = NULL; !failed && (tag = fwr_options_next(from, tag));) {
        fwr_bytes key = {0}, value = {0};

        if (!is_descriptive(tag))
            continue;
        add_as_utf8(&key, tag->key);
        add_as_utf8(&value, tag->value);
        failed = key.failed || value.failed || av_dict_set(to, key.data, value.data, 0) < 0;
        fwr_bytes_free(&key);
        fwr_bytes_free(&value);
    }
    return failed ? fwr_out_of_memory() : FWR_OK;
}

static void read_timecode(fwr_tags *tags, const AVDictionary *metadata) {
    const AVDictionaryEntry *tag = av_dict_get(metadata, "timecode", NULL, 0);

    if (tag && !tags->timecode[0] && !tag->value[strspn(tag->value, "0123456789:;.")])
        av_strlcpy(tags->timecode, tag->value, sizeof tags->timecode);
}

fwr_status fwr_tags_read(fwr_tags *tags, const AVFormatContext *format, const AVStream *video) {
    FWR_TRY(fwr_tags_copy_descriptive(&tags->file, format->metadata));
    FWR_TRY(fwr_tags_copy_descriptive(&tags->video, video->metadata));

    read_timecode(tags, video->metadata);
    read_timecode(tags, format->metadata);
    for (unsigned i = 0; i < format->nb_streams; i++)
        read_timecode(tags, format->streams[i]->metadata);

    if (format->nb_chapters &&
        !(tags->chapters = av_calloc(format->nb_chapters, sizeof *tags->chapters)))
        return fwr_out_of_memory();
    for (unsigned i = 0; i < format->nb_chapters; i++) {
        const AVChapter *from = format->chapters[i];
        fwr_chapter *to = &tags->chapters[tags->chapter_count++];

        to->start = av_rescale_q(from->start, from->time_base, AV_TIME_BASE_Q);
        to->end = FWR_MAX(av_rescale_q(from->end, from->time_base, AV_TIME_BASE_Q), to->start);
        FWR_TRY(fwr_tags_copy_descriptive(&to->tags, from->metadata));
    }
    return FWR_OK;
}

fwr_status fwr_tags_copy(fwr_tags *tags, const fwr_tags *from) {
    av_strlcpy(tags->timecode, from->timecode, sizeof tags->timecode);
    if (av_dict_copy(&tags->file, from->file, 0) < 0 ||
        av_dict_copy(&tags->video, from->video, 0) < 0 ||
        (from->chapter_count &&
         !(tags->chapters = av_calloc((size_t)from->chapter_count, sizeof *tags->chapters))))
        return fwr_out_of_memory();

    for (int i = 0; i < from->chapter_count; i++) {
        fwr_chapter *to = &tags->chapters[tags->chapter_count++];

        *to = (fwr_chapter){from->chapters[i].start, from->chapters[i].end, NULL};
        if (av_dict_copy(&to->tags, from->chapters[i].tags, 0) < 0)
            return fwr_out_of_memory();
    }
    return FWR_OK;
}

void fwr_tags_free(fwr_tags *tags) {
    av_dict_free(&tags->file);
    av_dict_free(&tags->video);
    while (tags->chapter_count)
        av_dict_free(&tags->chapters[--tags->chapter_count].tags);
    av_freep(&tags->chapters);
}

void fwr_tags_cut_chapters(fwr_tags *tags, int64_t from, int64_t until) {
    int kept = 0;

    for (int i = 0; i < tags->chapter_count; i++) {
        fwr_chapter chapter = tags->chapters[i];

        if (chapter.start >= until || (chapter.start < from && chapter.end <= from)) {
            av_dict_free(&chapter.tags);
            continue;
        }
        chapter.start = av_sat_sub64(FWR_MAX(chapter.start, from), from);
        chapter.end = av_sat_sub64(FWR_MIN(chapter.end, until), from);
        tags->chapters[kept++] = chapter;
    }
    tags->chapter_count = kept;
}

void fwr_tags_advance_timecode(fwr_tags *tags, AVRational frame_rate, int64_t frames) {
    AVTimecode timecode;

    if (!tags->timecode[0] || frames <= 0)
        return;
    if (av_timecode_init_from_string(&timecode, frame_rate, tags->timecode, NULL) < 0 ||
        timecode.start < 0 || timecode.start + frames > INT_MAX / 2) {
        tags->timecode[0] = '\0';
        return;
    }
    timecode.flags |= AV_TIMECODE_FLAG_24HOURSMAX;
    av_timecode_make_string(&timecode, tags->timecode, (int)frames);
}

static bool holds_chapters(const fwr_container *container) {
    return av_match_name(container->format->name, "mp4,mov,ipod,matroska,webm,nut,asf");
}

static bool holds_timecode(const fwr_container *container) {
    return av_match_name(container->format->name, "mp4,mov,mxf,avi," FREE_TAG_MUXERS);
}

bool fwr_tag_has_mp4_box(const char *key) {
    return av_match_name(key, "title,artist,album,date,comment,genre,copyright");
}

static bool holds_tag(const fwr_container *container, bool finalized, const char *key) {
    if (container->mp4 || av_match_name(container->format->name, "avi"))
        return finalized || fwr_tag_has_mp4_box(key);
    return av_match_name(container->format->name, FREE_TAG_MUXERS);
}

/* The context frees them. */
static fwr_status write_chapters(const fwr_tags *tags, int64_t end, AVFormatContext *format) {
    const AVRational millisecond = {1, 1000};

    format->chapters = av_calloc((size_t)tags->chapter_count, sizeof(AVChapter *));
    if (!format->chapters)
        return fwr_out_of_memory();

    for (int i = 0; i < tags->chapter_count; i++) {
        const fwr_chapter *from = &tags->chapters[i];

        if (from->start >= end)
            continue;

        AVChapter *to = av_mallocz(sizeof *to);
        if (!to)
            return fwr_out_of_memory();
        format->chapters[format->nb_chapters++] = to;
        to->id = i + 1;
        to->time_base = millisecond;
        to->start = av_rescale_q(from->start, AV_TIME_BASE_Q, millisecond);
        to->end = av_rescale_q(FWR_MIN(from->end, end), AV_TIME_BASE_Q, millisecond);
        /* MP4's chapter track leaves out a chapter with no title. */
        if (av_dict_copy(&to->metadata, from->tags, 0) < 0 ||
            av_dict_set(&to->metadata, "title", "", AV_DICT_DONT_OVERWRITE) < 0)
            return fwr_out_of_memory();
    }
    return FWR_OK;
}

fwr_status fwr_tags_write(const fwr_tags *tags, const fwr_container *container, int64_t end,
                          AVFormatContext *format) {
    AVStream *video = format->streams[0];

    if (av_dict_copy(&format->metadata, tags->file, AV_DICT_DONT_OVERWRITE) < 0 ||
        av_dict_copy(&video->metadata, tags->video, AV_DICT_DONT_OVERWRITE) < 0)
        return fwr_out_of_memory();
    if (tags->timecode[0] && holds_timecode(container) &&
        (av_dict_set(&format->metadata, "timecode", tags->timecode, 0) < 0 ||
         av_dict_set(&video->metadata, "timecode", tags->timecode, 0) < 0))
        return fwr_out_of_memory();
    return tags->chapter_count && holds_chapters(container) ? write_chapters(tags, end, format)
                                                            : FWR_OK;
}

void fwr_tags_list_lost(const fwr_tags *tags, const fwr_container *container, bool finalized,
                        char *list, size_t size) {
    const AVDictionaryEntry *tag = NULL;
    int lost = 0;

    if (tags->chapter_count && !holds_chapters(container))
        av_strlcatf(list, size, "%sthe chapters", list[0] ? ", " : "");
    if (tags->timecode[0] && !holds_timecode(container))
        av_strlcatf(list, size, "%sthe timecode", list[0] ? ", " : "");

    while ((tag = fwr_options_next(tags->file, tag))) {
        if (holds_tag(container, finalized, tag->key))
            continue;
        if (!lost++)
            av_strlcatf(list, size, "%sthe tags (%.40s", list[0] ? ", " : "", tag->key);
        else if (lost <= 5)
            av_strlcatf(list, size, ", %.40s", lost < 5 ? tag->key : "...");
    }
    if (lost)
        av_strlcat(list, ")", size);
}
