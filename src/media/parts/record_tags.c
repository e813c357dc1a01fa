/* Converts metadata to JSON and back. Keys may be added but never renamed. */
#include "media/parts/record_tags.h"

#include "base/arith.h"
#include "media/ffmpeg/options.h"

#include <libavutil/avstring.h>
#include <libavutil/base64.h>

/* `json`, or NULL after freeing it if `code` is a failure. */
static json_t *unless_failed(json_t *json, int code) {
    if (!code)
        return json;
    json_decref(json);
    return NULL;
}

static json_t *dictionary_to_json(const AVDictionary *dictionary) {
    json_t *json = json_object();
    int code = 0;

    for (const AVDictionaryEntry *tag = NULL; (tag = fwr_options_next(dictionary, tag));)
        code |= json_object_set_new(json, tag->key, json_string(tag->value));
    return unless_failed(json, code);
}

json_t *fwr_tags_to_json(const fwr_tags *tags) {
    json_t *json = json_object(), *chapters = json_array();
    int code = 0;

    for (int i = 0; i < tags->chapter_count; i++) {
        json_t *chapter = json_object();

        code |= json_object_set_new(chapter, "start", json_integer(tags->chapters[i].start));
        code |= json_object_set_new(chapter, "end", json_integer(tags->chapters[i].end));
        code |= json_object_set_new(chapter, "tags", dictionary_to_json(tags->chapters[i].tags));
        code |= json_array_append_new(chapters, chapter);
    }
    code |= json_object_set_new(json, "chapters", chapters);
    code |= json_object_set_new(json, "file", dictionary_to_json(tags->file));
    code |= json_object_set_new(json, "video", dictionary_to_json(tags->video));
    code |= json_object_set_new(json, "timecode", json_string(tags->timecode));
    return unless_failed(json, code);
}

json_t *fwr_track_info_to_json(const fwr_track_info *info) {
    json_t *json = json_object();
    char sa3d[AV_BASE64_SIZE(FWR_MAX_SA3D)] = "";
    int code = 0;

    av_base64_encode(sa3d, sizeof sa3d, info->sa3d, info->sa3d_size);
    code |= json_object_set_new(json, "tags", dictionary_to_json(info->tags));
    code |= json_object_set_new(json, "disposition", json_integer(info->disposition));
    code |= json_object_set_new(json, "sa3d", json_string(sa3d));
    return unless_failed(json, code);
}

static const char *text_of(json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}

static int64_t integer_of(json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static bool dictionary_from_json(AVDictionary **dictionary, json_t *json) {
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        const char *key = json_object_iter_key(at);

        if (av_dict_set(dictionary, key, text_of(json, key), 0) < 0)
            return false;
    }
    return true;
}

bool fwr_tags_from_json(fwr_tags *tags, json_t *json) {
    json_t *chapters = json_object_get(json, "chapters");
    const size_t count = json_array_size(chapters);

    av_strlcpy(tags->timecode, text_of(json, "timecode"), sizeof tags->timecode);
    if (count && !(tags->chapters = av_calloc(count, sizeof *tags->chapters)))
        return false;
    for (size_t i = 0; i < count; i++) {
        json_t *from = json_array_get(chapters, i);
        fwr_chapter *to = &tags->chapters[tags->chapter_count++];

        to->start = FWR_MAX(integer_of(from, "start"), 0);
        to->end = FWR_MAX(integer_of(from, "end"), to->start);
        if (!dictionary_from_json(&to->tags, json_object_get(from, "tags")))
            return false;
    }
    return dictionary_from_json(&tags->file, json_object_get(json, "file")) &&
           dictionary_from_json(&tags->video, json_object_get(json, "video"));
}

bool fwr_track_info_from_json(fwr_track_info *info, json_t *json) {
    const int size = av_base64_decode(info->sa3d, text_of(json, "sa3d"), sizeof info->sa3d);

    info->sa3d_size = FWR_MAX(size, 0);
    info->disposition = (int)integer_of(json, "disposition");
    return dictionary_from_json(&info->tags, json_object_get(json, "tags"));
}
