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
    EXIF_CAPACITY = 512, /* all three directories, with every tag, take under 400 bytes */
    XMP_CAPACITY = 1024
};

/* A big-endian TIFF structure, filled a directory at a time. */
typedef struct tiff {
    uint8_t bytes[EXIF_CAPACITY];
    size_t size;
    size_t directory;
} tiff;

static uint32_t begin_directory(tiff *exif) {
    exif->directory = exif->size;
    exif->size += 2 + MAX_ENTRIES * ENTRY_SIZE + 4;
    return (uint32_t)exif->directory;
}

/* Entries must be added in ascending order of tag. */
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
static uint32_t add_location(tiff *exif, const fwr_capture *capture) {
    if (!capture->has_location)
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

/* Returns the directory's offset, or 0 for none. `elapsed` is in microseconds. The time stays in
 * the capture's time zone, which EXIF stores in a tag of its own. */
static uint32_t add_time(tiff *exif, const fwr_capture *capture, int64_t elapsed) {
    const char *time_of_day = strchr(capture->time, 'T');
    char text[sizeof capture->time + 1];
    int64_t microseconds;
    struct tm parts;

    if (!time_of_day)
        return 0;

    const char *zone = time_of_day + strcspn(time_of_day, "Z+-");
    snprintf(text, sizeof text, "%.*sZ", (int)(zone - capture->time), capture->time);
    if (av_parse_time(&microseconds, text, 0) < 0)
        return 0;

    microseconds = av_sat_add64(microseconds, elapsed);
    const int64_t seconds = av_rescale_rnd(microseconds, 1, AV_TIME_BASE, AV_ROUND_DOWN);
    if (!fwr_utc_from_unix_time(seconds, &parts) ||
        !strftime(text, 20, "%Y:%m:%d %H:%M:%S", &parts))
        return 0;

    const uint32_t offset = begin_directory(exif);
    add_entry(exif, 0x9000, UNDEFINED, "0232", 4);
    add_text(exif, 0x9003, text); /* DateTimeOriginal */
    add_text(exif, 0x9004, text); /* DateTimeDigitized */
    if (*zone) {
        snprintf(text, 7, "%.6s", *zone == 'Z' ? "+00:00" : zone);
        add_text(exif, 0x9011, text);
    }
    snprintf(text, sizeof text, "%03d", (int)((microseconds - seconds * AV_TIME_BASE) / 1000));
    add_text(exif, 0x9291, text);
    return offset;
}

/* False if neither the time nor the location is known. */
static bool make_exif(tiff *exif, const fwr_video *video, int64_t pts) {
    const AVRational time_base = {video->time_base.num, video->time_base.den};

    if (!video->source_info)
        return false;
    *exif = (tiff){.bytes = "MM\0*\0\0\0\10", .size = TIFF_HEADER};
    begin_directory(exif);

    const fwr_capture *capture = &video->source_info->capture;
    const uint32_t time = add_time(exif, capture, av_rescale_q(pts, time_base, AV_TIME_BASE_Q));
    const uint32_t location = add_location(exif, capture);

    exif->directory = TIFF_HEADER;
    add_text(exif, 0x131, "frameweir");
    if (time)
        add_entry(exif, 0x8769, LONG, &(uint32_t){av_be2ne32(time)}, 4);
    if (location)
        add_entry(exif, 0x8825, LONG, &(uint32_t){av_be2ne32(location)}, 4);
    return time || location;
}

static size_t make_xmp(char text[XMP_CAPACITY], const fwr_video *video) {
    const fwr_sphere *sphere = &video->sphere;

    if (!sphere->full_width)
        return 0;
    return (size_t)snprintf(
        text, XMP_CAPACITY,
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

static void append(fwr_still_metadata *metadata, const void *data, size_t size) {
    memcpy(metadata->bytes + metadata->size, data, size);
    metadata->size += size;
}

static void add_segment(fwr_still_metadata *metadata, const char *label, size_t label_size,
                        const void *data, size_t size) {
    uint8_t header[4] = {0xff, 0xe1};

    AV_WB16(header + 2, 2 + label_size + size);
    append(metadata, header, sizeof header);
    append(metadata, label, label_size);
    append(metadata, data, size);
}

/* `label` begins with the chunk's type. */
static void add_chunk(fwr_still_metadata *metadata, const char *label, size_t label_size,
                      const void *data, size_t size) {
    const uint8_t *start = metadata->bytes + metadata->size + 4;
    uint8_t number[4];

    AV_WB32(number, label_size - 4 + size);
    append(metadata, number, sizeof number);
    append(metadata, label, label_size);
    append(metadata, data, size);
    AV_WB32(number,
            ~av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), UINT32_MAX, start, label_size + size));
    append(metadata, number, sizeof number);
}

void fwr_still_metadata_make(enum AVCodecID codec, const fwr_video *video, const AVPacket *packet,
                             fwr_still_metadata *metadata) {
    static const char jpeg_exif[] = "Exif\0", jpeg_xmp[] = "http://ns.adobe.com/xap/1.0/";
    static const char png_xmp[] = "iTXtXML:com.adobe.xmp\0\0\0\0";
    char xmp[XMP_CAPACITY];
    tiff exif;
    const size_t xmp_size = make_xmp(xmp, video);
    const bool has_exif = make_exif(&exif, video, packet->pts);

    metadata->at = metadata->size = 0;
    if (codec == AV_CODEC_ID_MJPEG) {
        /* After the SOI marker, and the JFIF segment that has to follow it. */
        metadata->at = AV_RB16(packet->data + 2) == 0xffe0 ? 4U + AV_RB16(packet->data + 4) : 2;
        if (has_exif)
            add_segment(metadata, jpeg_exif, sizeof jpeg_exif, exif.bytes, exif.size);
        if (xmp_size)
            add_segment(metadata, jpeg_xmp, sizeof jpeg_xmp, xmp, xmp_size);
    } else if (codec == AV_CODEC_ID_PNG) {
        metadata->at = 33; /* after the signature and the IHDR chunk */
        if (has_exif)
            add_chunk(metadata, "eXIf", 4, exif.bytes, exif.size);
        if (xmp_size)
            add_chunk(metadata, png_xmp, sizeof png_xmp, xmp, xmp_size);
    }
}
