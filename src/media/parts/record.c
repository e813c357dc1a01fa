/* Writes and reads a part's record: JSON in a box that demuxers skip, then its size and a magic
 * number. */
#include "media/parts/record.h"

#include "base/arith.h"
#include "base/os/file.h"
#include "media/metadata/tags.h"
#include "media/parts/record_gps.h"
#include "media/parts/record_tags.h"

#include <frameweir/parts.h>

#include <jansson.h>
#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "fwrpart1"

/* Calibrating on another kind of processor may round differently. Degrees, pixels or factors. */
#define RIG_TOLERANCE 1e-4

enum {
    FOOTER_SIZE = 16,       /* the size of the JSON, and the magic number */
    HEAD_SIZE = 1 << 16,    /* bytes within which the comment lies */
    MAX_JSON_SIZE = 1 << 30 /* bytes */
};

#define MAX_TIMESTAMP (INT64_C(1) << 61)

typedef enum field_kind {
    FLAG,
    INTEGERS,
    REAL,
    TEXT
} field_kind;

#define FIELD(key, kind, member) \
    { key, kind, offsetof(fwr_part_record, member), sizeof((fwr_part_record){0}).member }

/* Later releases must read these records, so keys may be added but never renamed, even where the
 * field has another name. */
static const struct field {
    const char *key;
    field_kind kind;
    size_t offset, size;
} fields[] = {
    FIELD("number", INTEGERS, number),
    FIELD("count", INTEGERS, count),
    FIELD("ends_job", FLAG, ends_job),
    FIELD("inputs", TEXT, inputs),
    FIELD("options", TEXT, options),
    FIELD("format", TEXT, format),
    FIELD("encoder", TEXT, encoder),
    FIELD("set_up", TEXT, extradata),
    FIELD("width", INTEGERS, video.format.width),
    FIELD("height", INTEGERS, video.format.height),
    FIELD("frame_rate", INTEGERS, video.frame_rate),
    FIELD("pixel_aspect", INTEGERS, video.pixel_aspect),
    FIELD("sphere", INTEGERS, video.sphere),
    FIELD("cubemap", FLAG, video.cubemap),
    FIELD("turned", FLAG, source_info.has_display_matrix),
    FIELD("display_matrix", INTEGERS, source_info.display_matrix),
    FIELD("time", TEXT, source_info.capture.time),
    FIELD("has_place", FLAG, source_info.capture.has_location),
    FIELD("has_altitude", FLAG, source_info.capture.has_altitude),
    FIELD("latitude", REAL, source_info.capture.latitude),
    FIELD("longitude", REAL, source_info.capture.longitude),
    FIELD("altitude", REAL, source_info.capture.altitude),
    FIELD("delay", INTEGERS, delay),
    FIELD("time_bases", INTEGERS, time_bases),
    FIELD("hdr", INTEGERS, video.hdr),
};

/* The first release's records lack these. */
static const struct field optional_fields[] = {
    FIELD("damaged", FLAG, damaged),
    FIELD("still_sizes", TEXT, still_sizes),
    FIELD("own_stills", TEXT, own_stills),
    FIELD("cubemap_padding", INTEGERS, video.cubemap_padding),
    FIELD("pose", INTEGERS, video.pose),
    FIELD("stereo", INTEGERS, video.stereo),
    FIELD("first_subtitle", INTEGERS, first_subtitle),
};

enum {
    KEY_SIZE = 32
};

/* The key of a track's packets, or with a suffix that of its metadata. */
static const char *track_key(char key[KEY_SIZE], int track, const char *suffix) {
    key[0] = '\0';
    if (track < 2)
        av_strlcatf(key, KEY_SIZE, "%s%s", track ? "sound" : "video", suffix);
    else
        av_strlcatf(key, KEY_SIZE, "track%d%s", track, suffix);
    return key;
}

/* NULL if memory ran out. `width` is that of an int or an int64_t, or 0 for doubles. */
static json_t *list_to_json(const void *data, size_t size, size_t width) {
    json_t *list = json_array();

    for (size_t i = 0; list && i < size / (width ? width : sizeof(double)); i++) {
        json_t *item = width == 0             ? json_real(((const double *)data)[i])
                       : width == sizeof(int) ? json_integer(((const int *)data)[i])
                                              : json_integer(((const int64_t *)data)[i]);

        if (json_array_append_new(list, item) < 0) {
            json_decref(list);
            list = NULL;
        }
    }
    return list;
}

static json_t *field_to_json(const fwr_part_record *record, const struct field *field) {
    const void *value = (const char *)record + field->offset;

    if (field->kind == FLAG)
        return json_boolean(*(const bool *)value);
    if (field->kind == INTEGERS)
        return list_to_json(value, field->size, sizeof(int));
    return field->kind == REAL ? json_real(*(const double *)value) : json_string(value);
}

static char *to_json(const fwr_part_record *record) {
    json_t *root = json_object();
    int code =
        json_object_set_new(root, "rig", list_to_json(record->rig.data, record->rig.size, 0));

    for (int i = 0; i < FWR_COUNT(fields); i++)
        code |= json_object_set_new(root, fields[i].key, field_to_json(record, &fields[i]));
    for (int i = 0; i < FWR_COUNT(optional_fields); i++)
        code |= json_object_set_new(root, optional_fields[i].key,
                                    field_to_json(record, &optional_fields[i]));
    code |= json_object_set_new(root, "tags", fwr_tags_to_json(&record->source_info.tags));
    code |= json_object_set_new(root, "gps", fwr_gps_track_to_json(&record->source_info.gps));
    for (int i = 0; i < FWR_TRACKS; i++) {
        const fwr_bytes *packets = &record->packets[i];
        char key[KEY_SIZE];

        if (!packets->size)
            continue;
        code |= json_object_set_new(root, track_key(key, i, ""),
                                    list_to_json(packets->data, packets->size, sizeof(int64_t)));
        if (i != FWR_TRACK_VIDEO)
            code |= json_object_set_new(root, track_key(key, i, "_info"),
                                        fwr_track_info_to_json(&record->tracks[i]));
    }

    char *text = code ? NULL : json_dumps(root, JSON_COMPACT);
    json_decref(root);
    return text;
}

/* Readers warn of bytes that follow Matroska's Segment, whose size FFmpeg writes in eight bytes. */
static fwr_status extend_segment(fwr_outfile *file, int64_t end) {
    uint8_t head[96];

    FWR_TRY(fwr_outfile_read(file, 0, head, sizeof head));

    uint8_t *segment = memmem(head, sizeof head - 7, "\x18\x53\x80\x67\x01", 5);
    if (!segment)
        return FWR_OK;

    const int64_t at = segment + 4 - head;
    AV_WB64(head + at, UINT64_C(1) << 56 | (uint64_t)(end - at - 8));
    return fwr_outfile_write(file, at, head + at, 8);
}

fwr_status fwr_part_record_write(const fwr_part_record *record, fwr_outfile *file, bool mp4) {
    const int64_t end = file->size;
    char *text = to_json(record);
    const size_t size = text ? strlen(text) : 0;
    uint8_t header[9], footer[FOOTER_SIZE];
    fwr_bytes box = {.failed = !text};

    if (mp4) {
        AV_WB32(header, 8 + size + FOOTER_SIZE);
        AV_WL32(header + 4, MKTAG('f', 'r', 'e', 'e'));
    } else {
        header[0] = 0xec; /* EBML's Void, with a size of eight bytes */
        AV_WB64(header + 1, UINT64_C(1) << 56 | (size + FOOTER_SIZE));
    }
    AV_WB64(footer, size);
    memcpy(footer + 8, MAGIC, sizeof MAGIC - 1);
    fwr_bytes_add(&box, header, mp4 ? 8 : 9);
    fwr_bytes_add(&box, text, size);
    fwr_bytes_add(&box, footer, FOOTER_SIZE);
    free(text);

    fwr_status status = fwr_bytes_status(&box);
    if (status == FWR_OK && !mp4)
        status = extend_segment(file, end + (int64_t)box.size);
    if (status == FWR_OK)
        status = fwr_outfile_sync(file);
    if (status == FWR_OK)
        status = fwr_outfile_write(file, end, box.data, box.size);
    if (status != FWR_OK)
        fwr_outfile_truncate(file, end);
    fwr_bytes_free(&box);
    return status;
}

static bool field_from_json(fwr_part_record *record, const struct field *field, json_t *json) {
    void *value = (char *)record + field->offset;

    if (field->kind == FLAG) {
        *(bool *)value = json_is_true(json);
    } else if (field->kind == REAL) {
        *(double *)value = json_number_value(json);
    } else if (field->kind == TEXT) {
        av_strlcpy(value, json_is_string(json) ? json_string_value(json) : "", field->size);
    } else {
        for (size_t i = 0; i < field->size / sizeof(int); i++)
            ((int *)value)[i] = (int)json_integer_value(json_array_get(json, i));
    }
    return json != NULL || field->offset == offsetof(fwr_part_record, video.hdr); /* not in 0.1.0 */
}

static bool packets_from_json(fwr_bytes *packets, json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const int64_t number = json_integer_value(json_array_get(list, i));

        if (number < -MAX_TIMESTAMP || number > MAX_TIMESTAMP)
            return false;
        fwr_bytes_add(packets, &number, sizeof number);
    }
    return json_array_size(list) % 3 == 0;
}

static bool is_positive(AVRational value) {
    return value.num > 0 && value.den > 0;
}

/* False if it is not a record that we could have written. */
static bool from_json(fwr_part_record *r, json_t *root) {
    json_t *rig = json_object_get(root, "rig");
    char key[KEY_SIZE];
    bool valid = true;

    for (int i = 0; i < FWR_COUNT(fields); i++)
        valid &= field_from_json(r, &fields[i], json_object_get(root, fields[i].key));
    for (int i = 0; i < FWR_COUNT(optional_fields); i++)
        field_from_json(r, &optional_fields[i], json_object_get(root, optional_fields[i].key));
    for (size_t i = 0; i < json_array_size(rig); i++)
        fwr_bytes_add(&r->rig, &(double){json_number_value(json_array_get(rig, i))},
                      sizeof(double));
    for (int i = 0; i < FWR_TRACKS; i++) {
        valid &= packets_from_json(&r->packets[i], json_object_get(root, track_key(key, i, "")));
        valid &= !r->packets[i].size || is_positive(r->time_bases[i]);
    }
    r->video.time_base = (fwr_rational){r->time_bases[0].num, r->time_bases[0].den};

    return valid && r->number >= 1 && r->number <= r->count && r->count <= FWR_MAX_PARTS &&
           r->delay >= 0 && r->packets[FWR_TRACK_VIDEO].size &&
           is_positive((AVRational){r->video.frame_rate.num, r->video.frame_rate.den});
}

/* False if memory ran out, now or for the packets. */
static bool metadata_from_json(fwr_part_record *r, json_t *root) {
    bool complete = fwr_tags_from_json(&r->source_info.tags, json_object_get(root, "tags")) &&
                    fwr_gps_track_from_json(&r->source_info.gps, json_object_get(root, "gps"));
    char key[KEY_SIZE];

    for (int i = 0; complete && i < FWR_TRACKS; i++)
        complete = !r->packets[i].failed &&
                   fwr_track_info_from_json(&r->tracks[i],
                                            json_object_get(root, track_key(key, i, "_info")));
    return complete;
}

static fwr_status read_tail(const fwr_infile *reader, fwr_part_record *record, fwr_bytes *bytes,
                            fwr_part_state *state) {
    if (reader->size < FOOTER_SIZE)
        return FWR_OK;
    FWR_TRY(fwr_infile_read_range(reader, reader->size - FOOTER_SIZE, FOOTER_SIZE, bytes));

    const uint64_t size = AV_RB64(bytes->data);
    if (memcmp(bytes->data + 8, MAGIC, 8) != 0 || size > MAX_JSON_SIZE ||
        (int64_t)size > reader->size - FOOTER_SIZE)
        return FWR_OK;
    FWR_TRY(fwr_infile_read_range(reader, reader->size - FOOTER_SIZE - (int64_t)size, (int64_t)size,
                                  bytes));

    json_error_t error;
    json_t *root = json_loadb(bytes->data + FOOTER_SIZE, size, 0, &error);
    if (root && from_json(record, root))
        *state = FWR_PART_FINISHED;

    const bool complete = metadata_from_json(record, root);
    json_decref(root);
    if ((!root && json_error_code(&error) == json_error_out_of_memory) || record->rig.failed ||
        !complete)
        return fwr_out_of_memory();
    return FWR_OK;
}

static fwr_status read_head(const fwr_infile *reader, fwr_part_record *record, fwr_bytes *bytes,
                            fwr_part_state *state) {
    const size_t prefix_length = strcspn(FWR_PART_COMMENT, "%");

    bytes->size = 0;
    FWR_TRY(fwr_infile_read_range(reader, 0, FWR_MIN(reader->size, HEAD_SIZE), bytes));

    const char *comment = memmem(bytes->data, bytes->size, FWR_PART_COMMENT, prefix_length);
    record->number = record->count = 0;
    if (!bytes->size ||
        (comment && av_sscanf(comment, FWR_PART_COMMENT, &record->number, &record->count) == 2))
        *state = FWR_PART_UNFINISHED;
    return FWR_OK;
}

fwr_status fwr_part_record_read(const char *path, fwr_part_record *record, fwr_part_state *state) {
    fwr_infile reader = {0};
    fwr_bytes bytes = {0};
    fwr_status status = fwr_infile_open(&reader, path);

    *state = FWR_PART_NONE;
    if (status == FWR_OK && reader.seekable)
        status = read_tail(&reader, record, &bytes, state);
    if (status == FWR_OK && reader.seekable && *state == FWR_PART_NONE)
        status = read_head(&reader, record, &bytes, state);
    fwr_infile_close(&reader);
    fwr_bytes_free(&bytes);
    if (status == FWR_OK || status == FWR_ERR_MEMORY)
        return status;
    return fwr_fail(FWR_ERR_INPUT, "cannot read %s: %s", path, fwr_last_error());
}

static bool rigs_differ(const fwr_bytes *a, const fwr_bytes *b) {
    const double *first = (const void *)a->data, *second = (const void *)b->data;

    for (size_t i = 0; a->size == b->size && i < a->size / sizeof(double); i++) {
        if (fabs(first[i] - second[i]) > RIG_TOLERANCE)
            return true;
    }
    return a->size != b->size;
}

/* A part of an earlier release may lack one. */
static bool digests_differ(const char *a, const char *b) {
    return *a && *b && strcmp(a, b) != 0;
}

const char *fwr_part_record_differs(const fwr_part_record *record, const fwr_part_record *job) {
    if (record->count != job->count)
        return "another number of parts";
    if (strcmp(record->inputs, job->inputs) != 0 ||
        digests_differ(record->still_sizes, job->still_sizes))
        return "other inputs";
    if (strcmp(record->options, job->options) != 0)
        return "other options";
    if (rigs_differ(&record->rig, &job->rig))
        return "another rig or calibration";
    /* Last, since other options select other stills too. */
    if (record->number == job->number && digests_differ(record->own_stills, job->own_stills))
        return "other inputs";
    return strcmp(record->format, job->format) != 0 ? "another format" : NULL;
}

void fwr_part_record_free(fwr_part_record *record) {
    fwr_bytes_free(&record->rig);
    fwr_tags_free(&record->source_info.tags);
    fwr_bytes_free(&record->source_info.gps.fixes);
    for (int i = 0; i < FWR_TRACKS; i++) {
        fwr_bytes_free(&record->packets[i]);
        av_dict_free(&record->tracks[i].tags);
    }
}
