/* Writes EXIF and XMP, which FFmpeg's encoders leave out. Only numbers go in, never users' text. */
#include "media/metadata/exif_xmp_write.h"

#include "base/arith.h"
#include "base/os/clock.h"
#include "media/ffmpeg/source_info.h"

#include <libavutil/bswap.h>
#include <libavutil/crc.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/parseutils.h>

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    BYTE = 1,
    ASCII = 2,
    LONG = 4,
    RATIONAL = 5,
    UNDEFINED = 7
};

enum {
    TIFF_HEADER = 8,
    ENTRY_SIZE = 12,
    MAX_ENTRIES = 7,
    EXIF_ROOM = 512, /* all three directories, with every tag, take under 400 bytes */
    XMP_ROOM = 1024
};

/* A big-endian TIFF structure, filled a directory at a time. */
typedef struct tiff {
    uint8_t bytes[EXIF_ROOM];
    size_t size;
    size_t directory;
} tiff;

static uint32_t begin_directory(tiff *exif) {
    exif->directory = exif->size;
    exif->size += 2 + MAX_ENTRIES * ENTRY_SIZE + 4;
    return (uint32_t)exif->directory;
}

/* Tags come in rising order. */
static void add_entry(tiff *exif, int tag, int type, const void *value, size_t size) {
    uint8_t *directory = exif->bytes + exif->directory;
    const int count = AV_RB16(directory);
    uint8_t *entry = directory + 2 + count * ENTRY_SIZE;

    AV_WB16(directory, count + 1);
    AV_WB16(entry, tag);
    AV_WB16(entry + 2, type);
    AV_WB32(entry + 4, size / (type == RATIONAL ? 8 : type == LONG ? 4 : 1));
    if (size <= 4) {
        memcpy(entry + 8, value, size);
        return;
    }
    AV_WB32(entry + 8, exif->size);
    memcpy(exif->bytes + exif->size, value, size);
    exif->size += FWR_ROUND_UP(size, 2);
}

static void add_text(tiff *exif, int tag, const char *text) {
    add_entry(exif, tag, ASCII, text, strlen(text) + 1);
}

static void add_angle(tiff *exif, int tag, double degrees, const char *positive,
                      const char *negative) {
    const long long ticks = llround(fabs(degrees) * 36e6); /* ten-thousandths of a second */
    const uint32_t parts[] = {av_be2ne32(ticks / 36000000),    av_be2ne32(1),
                              av_be2ne32(ticks / 600000 % 60), av_be2ne32(1),
                              av_be2ne32(ticks % 600000),      av_be2ne32(10000)};

    add_text(exif, tag, degrees < 0 ? negative : positive);
    add_entry(exif, tag + 1, RATIONAL, parts, sizeof parts);
}

/* Returns the directory's offset, or 0 for none. */
static uint32_t add_place(tiff *exif, const fwr_capture *capture) {
    if (!capture->has_place)
        return 0;

    const uint32_t offset = begin_directory(exif);
    add_entry(exif, 0, BYTE, "\2\3\0\0", 4);
    add_angle(exif, 1, capture->latitude, "N", "S");
    add_angle(exif, 3, capture->longitude, "E", "W");
    if (capture->has_altitude) {
        const uint32_t metres[] = {av_be2ne32(llround(fabs(capture->altitude) * 1000)),
                                   av_be2ne32(1000)};

        add_entry(exif, 5, BYTE, capture->altitude < 0 ? "\1" : "\0", 1);
        add_entry(exif, 6, RATIONAL, metres, sizeof metres);
    }
    return offset;
}

/* Likewise. The clock stays in the capture's own zone, which EXIF states apart from it. */
static uint32_t add_time(tiff *exif, const fwr_capture *capture, int64_t later) {
    const char *clock = strchr(capture->time, 'T');
    char text[sizeof capture->time + 1];
    int64_t microseconds;
    struct tm parts;

    if (!clock)
        return 0;

    const char *zone = clock + strcspn(clock, "Z+-");
    snprintf(text, sizeof text, "%.*sZ", (int)(zone - capture->time), capture->time);
    if (av_parse_time(&microseconds, text, 0) < 0)
        return 0;

    microseconds = av_sat_add64(microseconds, later);
    const int64_t seconds = av_rescale_rnd(microseconds, 1, AV_TIME_BASE, AV_ROUND_DOWN);
    if (!fwr_utc_from_unix_time(seconds, &parts) ||
        !strftime(text, 20, "%Y:%m:%d %H:%M:%S", &parts))
        return 0;

    const uint32_t offset = begin_directory(exif);
    add_entry(exif, 0x9000, UNDEFINED, "0232", 4);
    add_text(exif, 0x9003, text); /* taken */
    add_text(exif, 0x9004, text); /* digitised */
    if (*zone) {
        snprintf(text, 7, "%.6s", *zone == 'Z' ? "+00:00" : zone);
        add_text(exif, 0x9011, text);
    }
    snprintf(text, sizeof text, "%03d", (int)((microseconds - seconds * AV_TIME_BASE) / 1000));
    add_text(exif, 0x9291, text);
    return offset;
}

/* False if there is nothing to say. */
static bool make_exif(tiff *exif, const fwr_video *video, int64_t pts) {
    const AVRational time_base = {video->time_base.num, video->time_base.den};

    if (!video->recording)
        return false;
    *exif = (tiff){.bytes = "MM\0*\0\0\0\10", .size = TIFF_HEADER};
    begin_directory(exif);

    const fwr_capture *capture = &video->recording->capture;
    const uint32_t time = add_time(exif, capture, av_rescale_q(pts, time_base, AV_TIME_BASE_Q));
    const uint32_t place = add_place(exif, capture);

    exif->directory = TIFF_HEADER;
    add_text(exif, 0x131, "frameweir");
    if (time)
        add_entry(exif, 0x8769, LONG, &(uint32_t){av_be2ne32(time)}, 4);
    if (place)
        add_entry(exif, 0x8825, LONG, &(uint32_t){av_be2ne32(place)}, 4);
    return time || place;
}

static size_t make_xmp(char text[XMP_ROOM], const fwr_video *video) {
    const fwr_sphere *sphere = &video->sphere;

    if (!sphere->full_width)
        return 0;
    return (size_t)snprintf(
        text, XMP_ROOM,
        "<?xpacket begin=\"\xef\xbb\xbf\" id=\"W5M0MpCehiHzreSzNTczkc9d\"?>"
        "<x:xmpmeta xmlns:x=\"adobe:ns:meta/\">"
        "<rdf:RDF xmlns:rdf=\"http://www.w3.org/1999/02/22-rdf-syntax-ns#\">"
        "<rdf:Description rdf:about=\"\" xmlns:GPano=\"http://ns.google.com/photos/1.0/panorama/\""
        " GPano:ProjectionType=\"equirectangular\" GPano:UsePanoramaViewer=\"True\""
        " GPano:StitchingSoftware=\"frameweir\""
        " GPano:FullPanoWidthPixels=\"%d\" GPano:FullPanoHeightPixels=\"%d\""
        " GPano:CroppedAreaImageWidthPixels=\"%d\" GPano:CroppedAreaImageHeightPixels=\"%d\""
        " GPano:CroppedAreaLeftPixels=\"%d\" GPano:CroppedAreaTopPixels=\"%d\"/>"
        "</rdf:RDF></x:xmpmeta><?xpacket end=\"w\"?>",
        sphere->full_width, sphere->full_height, video->format.width, video->format.height,
        sphere->left, sphere->top);
}

static void append(fwr_still_metadata *tags, const void *data, size_t size) {
    memcpy(tags->bytes + tags->size, data, size);
    tags->size += size;
}

static void add_segment(fwr_still_metadata *tags, const char *label, size_t label_size,
                        const void *data, size_t size) {
    uint8_t header[4] = {0xff, 0xe1};

    AV_WB16(header + 2, 2 + label_size + size);
    append(tags, header, sizeof header);
    append(tags, label, label_size);
    append(tags, data, size);
}

/* `label` begins with the chunk's type. */
static void add_chunk(fwr_still_metadata *tags, const char *label, size_t label_size,
                      const void *data, size_t size) {
    const uint8_t *start = tags->bytes + tags->size + 4;
    uint8_t number[4];

    AV_WB32(number, label_size - 4 + size);
    append(tags, number, sizeof number);
    append(tags, label, label_size);
    append(tags, data, size);
    AV_WB32(number,
            ~av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), UINT32_MAX, start, label_size + size));
    append(tags, number, sizeof number);
}

void fwr_still_metadata_make(enum AVCodecID codec, const fwr_video *video, const AVPacket *packet,
                             fwr_still_metadata *tags) {
    static const char jpeg_exif[] = "Exif\0", jpeg_xmp[] = "http://ns.adobe.com/xap/1.0/";
    static const char png_xmp[] = "iTXtXML:com.adobe.xmp\0\0\0\0";
    char xmp[XMP_ROOM];
    tiff exif;
    const size_t xmp_size = make_xmp(xmp, video);
    const bool has_exif = make_exif(&exif, video, packet->pts);

    tags->at = tags->size = 0;
    if (codec == AV_CODEC_ID_MJPEG) {
        /* After the start mark, and the JFIF segment that has to follow it. */
        tags->at = AV_RB16(packet->data + 2) == 0xffe0 ? 4U + AV_RB16(packet->data + 4) : 2;
        if (has_exif)
            add_segment(tags, jpeg_exif, sizeof jpeg_exif, exif.bytes, exif.size);
        if (xmp_size)
            add_segment(tags, jpeg_xmp, sizeof jpeg_xmp, xmp, xmp_size);
    } else if (codec == AV_CODEC_ID_PNG) {
        tags->at = 33; /* after the signature and the header chunk */
        if (has_exif)
            add_chunk(tags, "eXIf", 4, exif.bytes, exif.size);
        if (xmp_size)
            add_chunk(tags, png_xmp, sizeof png_xmp, xmp, xmp_size);
    }
}
