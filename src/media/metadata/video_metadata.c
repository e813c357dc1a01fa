/* Sets stream side data and adds MP4 boxes. Spherical metadata follows Google's Spherical Video
 * RFCs. */
#include "media/metadata/video_metadata.h"

#include "base/arith.h"
#include "base/bytes.h"
#include "media/ffmpeg/compat.h"
#include "media/ffmpeg/options.h"
#include "media/metadata/hdr.h"
#include "media/metadata/mp4_box.h"
#include "media/metadata/tags.h"

#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/spherical.h>
#include <libavutil/stereo3d.h>

#include <math.h>
#include <stdio.h>

enum {
    BOX_HEADER = 8,
    MAX_DEPTH = 8,
    AUDIO_FIELDS = 1, /* stands for those of an audio sample entry, which depend on its version */
    LOCATION_SIZE = 64,
    XML_SIZE = 1536
};

/* The cropping of one axis, in 0.32 fixed point. The sum is rounded up and the first bound down, so
 * that readers get back the exact pixels. */
static void projection_bounds(int start, int length, int full, uint32_t *before, uint32_t *after) {
    const int cropped = FWR_MAX(full - length, 0);

    *before =
        (uint32_t)av_rescale_rnd(FWR_CLAMP(start, 0, cropped), UINT32_MAX, full, AV_ROUND_DOWN);
    *after = (uint32_t)av_rescale_rnd(cropped, UINT32_MAX, full, AV_ROUND_UP) - *before;
}

static void map_sphere(const fwr_video *video, AVSphericalMapping *map) {
    const fwr_sphere *sphere = &video->sphere;

    map->yaw = video->pose.yaw;
    map->pitch = video->pose.pitch;
    map->roll = video->pose.roll;
    if (video->cubemap) {
        map->projection = AV_SPHERICAL_CUBEMAP;
        map->padding = (uint32_t)video->cubemap_padding;
        return;
    }
    projection_bounds(sphere->left, video->format.width, sphere->full_width, &map->bound_left,
                      &map->bound_right);
    projection_bounds(sphere->top, video->format.height, sphere->full_height, &map->bound_top,
                      &map->bound_bottom);
    map->projection = map->bound_left || map->bound_right || map->bound_top || map->bound_bottom
                          ? AV_SPHERICAL_EQUIRECTANGULAR_TILE
                          : AV_SPHERICAL_EQUIRECTANGULAR;
}

/* Formats with integers, as "%f" would use the application's decimal separator. */
static void append_signed(char *text, double value, int digits, int decimals) {
    const long long unit = llround(pow(10, decimals)), units = llround(fabs(value) * (double)unit);

    av_strlcatf(text, LOCATION_SIZE, "%c%0*lld.%0*lld", value < 0 ? '-' : '+', digits, units / unit,
                decimals, units % unit);
}

/* ISO 6709; false if the location is unknown. */
static bool format_location(const fwr_video *video, char text[LOCATION_SIZE]) {
    const fwr_capture *capture = video->source_info ? &video->source_info->capture : NULL;

    if (!capture || !capture->has_location)
        return false;
    text[0] = '\0';
    append_signed(text, capture->latitude, 2, 6);
    append_signed(text, capture->longitude, 3, 6);
    if (capture->has_altitude)
        append_signed(text, capture->altitude, 1, 3);
    av_strlcat(text, "/", LOCATION_SIZE);
    return true;
}

static bool set_time(AVFormatContext *format, const fwr_capture *capture) {
    const char *time_of_day = strchr(capture->time, 'T');
    char time[sizeof capture->time + 1];

    if (!time_of_day)
        return true;

    /* Containers store UTC. A time with no zone is taken as UTC, so that every machine writes the
     * same. */
    snprintf(time, sizeof time, "%s%s", capture->time, strpbrk(time_of_day, "Z+-") ? "" : "Z");
    return av_dict_set(&format->metadata, "creation_time", time, 0) >= 0;
}

/* What Spherical Video can state. */
static bool is_plain_stereo(fwr_stereo stereo) {
    return !stereo.inverted &&
           (stereo.packing == FWR_SIDE_BY_SIDE || stereo.packing == FWR_TOP_BOTTOM);
}

bool fwr_video_metadata_holds_stereo(const fwr_container *container, fwr_stereo stereo) {
    const bool halves = stereo.packing == FWR_SIDE_BY_SIDE || stereo.packing == FWR_TOP_BOTTOM;

    if (av_match_name(container->format->name, "matroska"))
        return halves || stereo.packing == AV_STEREO3D_CHECKERBOARD ||
               stereo.packing == AV_STEREO3D_LINES || stereo.packing == AV_STEREO3D_COLUMNS ||
               stereo.packing == AV_STEREO3D_FRAMESEQUENCE;
    return container->mp4 ? is_plain_stereo(stereo)
                          : halves && av_match_name(container->format->name, "webm");
}

static bool set_stereo(AVStream *stream, fwr_stereo stereo) {
    const AVStereo3D layout = {.type = (enum AVStereo3DType)stereo.packing,
                               .flags = stereo.inverted ? AV_STEREO3D_FLAG_INVERT : 0};

    return fwr_av_add_side_data(stream, AV_PKT_DATA_STEREO3D, &layout, sizeof layout);
}

/* Spherical Video V1, which has no cubemap. */
static void append_spherical_xml(char xml[XML_SIZE], const fwr_video *video) {
    const fwr_sphere *sphere = &video->sphere;
    const struct {
        const char *name;
        int value;
    } numbers[] = {{"FullPanoWidth", sphere->full_width},
                   {"FullPanoHeight", sphere->full_height},
                   {"CroppedAreaImageWidth", video->format.width},
                   {"CroppedAreaImageHeight", video->format.height},
                   {"CroppedAreaLeft", sphere->left},
                   {"CroppedAreaTop", sphere->top}};

    av_strlcat(xml,
               "<?xml version=\"1.0\"?><rdf:SphericalVideo"
               " xmlns:rdf=\"http://www.w3.org/1999/02/22-rdf-syntax-ns#\""
               " xmlns:GSpherical=\"http://ns.google.com/videos/1.0/spherical/\">"
               "<GSpherical:Spherical>true</GSpherical:Spherical>"
               "<GSpherical:Stitched>true</GSpherical:Stitched>"
               "<GSpherical:StitchingSoftware>frameweir</GSpherical:StitchingSoftware>"
               "<GSpherical:ProjectionType>equirectangular</GSpherical:ProjectionType>",
               XML_SIZE);
    if (is_plain_stereo(video->stereo))
        av_strlcatf(xml, XML_SIZE, "<GSpherical:StereoMode>%s</GSpherical:StereoMode>",
                    video->stereo.packing == FWR_TOP_BOTTOM ? "top-bottom" : "left-right");
    /* These would describe both eyes as one picture. */
    for (int i = 0; !video->stereo.packing && i < FWR_COUNT(numbers); i++)
        av_strlcatf(xml, XML_SIZE, "<GSpherical:%sPixels>%d</GSpherical:%sPixels>", numbers[i].name,
                    numbers[i].value, numbers[i].name);
    av_strlcat(xml, "</rdf:SphericalVideo>", XML_SIZE);
}

static bool set_spherical(AVStream *stream, const fwr_container *container,
                          const fwr_video *video) {
    char xml[XML_SIZE] = "";

    append_spherical_xml(xml, video);
    if (container->supports_spherical && !container->mp4 && !video->cubemap &&
        av_dict_set(&stream->metadata, "spherical-video", xml, 0) < 0)
        return false;

    size_t size;
    AVSphericalMapping *map = av_spherical_alloc(&size);

    if (map)
        map_sphere(video, map);

    const bool added = map && fwr_av_add_side_data(stream, AV_PKT_DATA_SPHERICAL, map, size);
    av_free(map);
    return added;
}

fwr_status fwr_video_metadata_set(AVFormatContext *format, const fwr_container *container,
                                  const fwr_video *video) {
    AVStream *stream = format->streams[0];
    const int32_t *matrix = container->mp4 ? fwr_display_matrix(video) : NULL;
    /* A MOV gets our st3d box. A current FFmpeg would put Apple's vexu box before it, and then
     * refuse to read the file. */
    const bool stereo = fwr_video_metadata_holds_stereo(container, video->stereo) &&
                        !av_match_name(container->format->name, "mov");
    char location[LOCATION_SIZE];

    if ((fwr_is_sphere(video) && !set_spherical(stream, container, video)) ||
        (stereo && !set_stereo(stream, video->stereo)) ||
        (matrix &&
         !fwr_av_add_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, matrix, 9 * sizeof *matrix)) ||
        (video->source_info && !set_time(format, &video->source_info->capture)) ||
        (!container->omits_location && format_location(video, location) &&
         av_dict_set(&format->metadata, "location", location, 0) < 0))
        return fwr_out_of_memory();
    return fwr_hdr_write_stream(&video->hdr, stream);
}

/* One level of a path down from the moov box. */
typedef struct box_step {
    const char *type; /* NULL for the first child, whatever it is */
    size_t fields;    /* bytes before its children, or AUDIO_FIELDS */
    int skip;         /* earlier boxes of that type */
} box_step;

/* The offset of the child, or 0. */
static size_t find_child(const uint8_t *moov, size_t parent, size_t fields, const char *type,
                         int skip) {
    const size_t end = parent + AV_RB32(moov + parent);

    if (fields == AUDIO_FIELDS)
        fields = fwr_audio_entry_fields(AV_RB16(moov + parent + BOX_HEADER + 8));
    for (size_t at = parent + BOX_HEADER + fields; at + BOX_HEADER <= end;) {
        const size_t size = AV_RB32(moov + at);

        if (size < BOX_HEADER || size > end - at)
            break;
        if ((!type || !memcmp(moov + at + 4, type, 4)) && !skip--)
            return at;
        at += size;
    }
    return 0;
}

/* Sets the offsets of the boxes along `path`, after that of the moov box. False if one is absent.
 */
static bool follow(const uint8_t *moov, const box_step *path, int steps,
                   size_t parents[MAX_DEPTH]) {
    parents[0] = 0;
    for (int i = 0; i < steps; i++) {
        parents[i + 1] =
            find_child(moov, parents[i], i ? path[i - 1].fields : 0, path[i].type, path[i].skip);
        if (!parents[i + 1])
            return false;
    }
    return true;
}

/* Appends a child to the box at the end of `path`, unless that has one of this type. */
static fwr_status add_box(uint8_t **moov, size_t *size, const box_step *path, int steps,
                          const char *type, const void *body, size_t body_size) {
    const size_t added = BOX_HEADER + body_size;
    size_t parents[MAX_DEPTH];

    if (!follow(*moov, path, steps, parents) ||
        find_child(*moov, parents[steps], steps ? path[steps - 1].fields : 0, type, 0))
        return FWR_OK;

    uint8_t *data = av_realloc(*moov, *size + added);
    if (!data)
        return fwr_out_of_memory();

    const size_t at = parents[steps] + AV_RB32(data + parents[steps]);
    memmove(data + at + added, data + at, *size - at);
    AV_WB32(data + at, added);
    memcpy(data + at + 4, type, 4);
    memcpy(data + at + BOX_HEADER, body, body_size);
    for (int i = 0; i <= steps; i++)
        AV_WB32(data + parents[i], AV_RB32(data + parents[i]) + added);

    *moov = data;
    *size += added;
    return FWR_OK;
}

static fwr_status add_spherical_v1(uint8_t **moov, size_t *size, const fwr_video *video) {
    static const box_step track[] = {{.type = "trak"}};
    /* The box's UUID comes first. */
    char body[XML_SIZE] = "\xff\xcc\x82\x63\xf8\x55\x4a\x93\x88\x14\x58\x7a\x02\x52\x1f\xdd";

    append_spherical_xml(body, video);
    return add_box(moov, size, track, FWR_COUNT(track), "uuid", body, strlen(body));
}

static const box_step video_entry[] = {{"trak", 0, 0}, {"mdia", 0, 0},
                                       {"minf", 0, 0}, {"stbl", 0, 0},
                                       {"stsd", 8, 0}, {NULL, FWR_VIDEO_ENTRY_FIELDS, 0}};

static fwr_status add_stereo(uint8_t **moov, size_t *size, fwr_stereo stereo) {
    const uint8_t body[] = {0, 0, 0, 0, stereo.packing == FWR_TOP_BOTTOM ? 1 : 2};

    return add_box(moov, size, video_entry, FWR_COUNT(video_entry), "st3d", body, sizeof body);
}

static fwr_status add_spherical_v2(uint8_t **moov, size_t *size, const fwr_video *video) {
    /* svhd names the writer; proj holds prhd, with the pose, and equi, with the four bounds. */
    uint8_t body[] = "\0\0\0\x16svhd\0\0\0\0frameweir\0"
                     "\0\0\0\x3cproj"
                     "\0\0\0\x18prhd\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
                     "\0\0\0\x1c"
                     "equi\0\0\0\0ttttbbbbllllrrrr";
    uint8_t *bounds = body + sizeof body - 17;
    uint8_t *pose = bounds - 24;
    AVSphericalMapping map;

    AV_WB32(pose, video->pose.yaw);
    AV_WB32(pose + 4, video->pose.pitch);
    AV_WB32(pose + 8, video->pose.roll);
    if (video->cubemap) {
        /* cbmp replaces equi, with a layout of zero and the padding in place of the bounds. */
        AV_WB32(body + AV_RB32(body), 0x34);
        AV_WB32(bounds - 12, 0x14);
        AV_WB32(bounds - 8, MKBETAG('c', 'b', 'm', 'p'));
        AV_WB64(bounds, (uint32_t)video->cubemap_padding);
        return add_box(moov, size, video_entry, FWR_COUNT(video_entry), "sv3d", body,
                       sizeof body - 9);
    }
    map_sphere(video, &map);
    AV_WB32(bounds, map.bound_top);
    AV_WB32(bounds + 4, map.bound_bottom);
    AV_WB32(bounds + 8, map.bound_left);
    AV_WB32(bounds + 12, map.bound_right);
    return add_box(moov, size, video_entry, FWR_COUNT(video_entry), "sv3d", body, sizeof body - 1);
}

/* A current FFmpeg adds Apple's vexu box, and on reading lets it replace st3d and sv3d. So it stays
 * only for a whole, level, monoscopic sphere, of which it says all. */
static void hide_vexu(uint8_t *moov, const fwr_video *video) {
    const int steps = FWR_COUNT(video_entry);
    size_t parents[MAX_DEPTH];

    if ((!video->stereo.packing && !video->pose.yaw && !video->pose.pitch && !video->pose.roll &&
         video->sphere.full_width == video->format.width &&
         video->sphere.full_height == video->format.height) ||
        !follow(moov, video_entry, steps, parents))
        return;

    const size_t vexu = find_child(moov, parents[steps], FWR_VIDEO_ENTRY_FIELDS, "vexu", 0);
    if (vexu)
        AV_WB32(moov + vexu + 4, MKBETAG('f', 'r', 'e', 'e'));
}

fwr_status fwr_video_metadata_add_boxes(uint8_t **moov, size_t *size,
                                        const fwr_container *container, const fwr_video *video) {
    static const box_step user_data[] = {{.type = "udta"}};
    char location[4 + LOCATION_SIZE];

    hide_vexu(*moov, video);
    if (is_plain_stereo(video->stereo))
        FWR_TRY(add_stereo(moov, size, video->stereo));
    if (video->sphere.full_width)
        FWR_TRY(add_spherical_v1(moov, size, video));
    if (fwr_is_sphere(video))
        FWR_TRY(add_spherical_v2(moov, size, video));
    if (container->omits_location || !format_location(video, location + 4))
        return FWR_OK;

    const size_t length = strlen(location + 4);
    AV_WB16(location, length);
    AV_WB16(location + 2, 0x55c4); /* the language "und" */
    return add_box(moov, size, user_data, FWR_COUNT(user_data), "\xa9xyz", location, 4 + length);
}

fwr_status fwr_video_metadata_add_sa3d(uint8_t **moov, size_t *size, int track,
                                       const fwr_track_info *info) {
    const box_step entry[] = {{"trak", 0, track}, {"mdia", 0, 0}, {"minf", 0, 0},
                              {"stbl", 0, 0},     {"stsd", 8, 0}, {NULL, AUDIO_FIELDS, 0}};

    return add_box(moov, size, entry, FWR_COUNT(entry), "SA3D", info->sa3d,
                   (size_t)info->sa3d_size);
}

static void append_words(fwr_bytes *bytes, size_t first, uint32_t second) {
    uint8_t words[8];

    AV_WB32(words, (uint32_t)first);
    AV_WB32(words + 4, second);
    fwr_bytes_add(bytes, words, sizeof words);
}

/* QuickTime's metadata box, as phones write it: a list of keys, and their values by number. */
fwr_status fwr_video_metadata_add_keys(uint8_t **moov, size_t *size, const AVDictionary *tags) {
    static const char handler[] = "\0\0\0\x21hdlr\0\0\0\0\0\0\0\0mdta\0\0\0\0\0\0\0\0\0\0\0\0";
    fwr_bytes keys = {0}, values = {0}, body = {0};
    uint32_t count = 0;

    for (const AVDictionaryEntry *tag = NULL; (tag = fwr_options_next(tags, tag));) {
        const size_t length = strlen(tag->value);

        if (fwr_tag_has_mp4_box(tag->key))
            continue;
        append_words(&keys, BOX_HEADER + strlen(tag->key), MKBETAG('m', 'd', 't', 'a'));
        fwr_bytes_add(&keys, tag->key, strlen(tag->key));
        append_words(&values, 24 + length, ++count);
        append_words(&values, 16 + length, MKBETAG('d', 'a', 't', 'a'));
        append_words(&values, 1, 0); /* UTF-8, in any locale */
        fwr_bytes_add(&values, tag->value, length);
    }
    if (!count)
        return FWR_OK;

    fwr_bytes_add(&body, handler, sizeof handler);
    append_words(&body, 16 + keys.size, MKBETAG('k', 'e', 'y', 's'));
    append_words(&body, 0, count);
    fwr_bytes_add(&body, keys.data, keys.size);
    append_words(&body, BOX_HEADER + values.size, MKBETAG('i', 'l', 's', 't'));
    fwr_bytes_add(&body, values.data, values.size);

    const fwr_status status = keys.failed || values.failed || body.failed
                                  ? fwr_out_of_memory()
                                  : add_box(moov, size, NULL, 0, "meta", body.data, body.size);
    fwr_bytes_free(&keys);
    fwr_bytes_free(&values);
    fwr_bytes_free(&body);
    return status;
}
