/* Parses EXIF. FFmpeg 5.1 does so only for JPEG, and later releases name the values differently. */
#include "media/metadata/exif_read.h"

#include "base/arith.h"

#include <libavutil/avstring.h>
#include <libavutil/display.h>
#include <libavutil/intreadwrite.h>

#include <math.h>

enum {
    TAG_ORIENTATION = 0x0112,
    TAG_DATE_TIME = 0x0132,
    TAG_EXIF = 0x8769,
    TAG_GPS = 0x8825,
    TAG_DATE_TIME_ORIGINAL = 0x9003,
    TAG_OFFSET_TIME_ORIGINAL = 0x9011,
    TAG_SUBSEC_TIME_ORIGINAL = 0x9291,
    /* Each of these three follows the tag that gives its sign. */
    TAG_LATITUDE = 2,
    TAG_LONGITUDE = 4,
    TAG_ALTITUDE = 6,

    ENTRY_SIZE = 12, /* tag, type, count, and the value or its offset */
    RATIONAL_SIZE = 8,
    JPEG_APP1 = 0xe1,
    JPEG_SOS = 0xda,
};

typedef struct tiff {
    const uint8_t *data;
    size_t size;
} tiff;

/* Zero outside the data, so that a wrong offset reads as an empty directory or text. */
static size_t read_uint(tiff t, size_t at, size_t bytes) {
    size_t value = 0;

    for (size_t i = 0; at + bytes <= t.size && i < bytes; i++)
        value = value << 8 | t.data[at + (t.data[0] == 'M' ? i : bytes - 1 - i)];
    return value;
}

/* The offset of a tag's entry; 0 if it is absent. */
static size_t find_entry(tiff t, size_t directory, size_t tag) {
    const size_t count = directory ? read_uint(t, directory, 2) : 0;

    for (size_t i = 0; i < count; i++) {
        if (read_uint(t, directory + 2 + i * ENTRY_SIZE, 2) == tag)
            return directory + 2 + i * ENTRY_SIZE;
    }
    return 0;
}

static size_t offset_in(tiff t, size_t entry) {
    return entry ? read_uint(t, entry + 8, 4) : 0;
}

static void append_text(tiff t, size_t entry, char *text, size_t capacity) {
    const size_t count = entry ? read_uint(t, entry + 4, 4) : 0;
    const size_t at = count <= 4 ? entry + 8 : offset_in(t, entry);

    if (count && at + count <= t.size)
        av_strlcatf(text, capacity, "%.*s", (int)FWR_MIN(count, capacity),
                    (const char *)t.data + at);
}

static void read_time(fwr_capture *capture, tiff t, size_t root) {
    const size_t exif = offset_in(t, find_entry(t, root, TAG_EXIF));
    char text[64] = "";

    append_text(t, find_entry(t, exif, TAG_DATE_TIME_ORIGINAL), text, sizeof text);
    av_strlcat(text, ".", sizeof text);
    append_text(t, find_entry(t, exif, TAG_SUBSEC_TIME_ORIGINAL), text, sizeof text);
    while (text[strlen(text) - 1] == ' ')
        text[strlen(text) - 1] = '\0';
    append_text(t, find_entry(t, exif, TAG_OFFSET_TIME_ORIGINAL), text, sizeof text);
    fwr_capture_set_time(capture, text);

    text[0] = '\0';
    append_text(t, find_entry(t, root, TAG_DATE_TIME), text, sizeof text);
    fwr_capture_set_time(capture, text);
}

/* The sum of a tag's degrees, minutes and seconds, or its one number; NAN if it has none. */
static double coordinate(tiff t, size_t gps, size_t tag, size_t negative) {
    const size_t entry = find_entry(t, gps, tag);
    const size_t sign = find_entry(t, gps, tag - 1);
    const size_t parts = entry ? read_uint(t, entry + 4, 4) : 0;
    double value = NAN;

    for (size_t i = 0; i < parts && i < 3; i++) {
        const size_t at = offset_in(t, entry) + i * RATIONAL_SIZE;
        const size_t divisor = read_uint(t, at + 4, 4);

        if (divisor)
            value =
                (i ? value : 0) + (double)read_uint(t, at, 4) / (double)divisor / pow(60, (int)i);
    }
    return sign && read_uint(t, sign + 8, 1) == negative ? -value : value;
}

static void read_location(fwr_capture *capture, tiff t, size_t root) {
    const size_t gps = offset_in(t, find_entry(t, root, TAG_GPS));
    const double latitude = coordinate(t, gps, TAG_LATITUDE, 'S');
    const double longitude = coordinate(t, gps, TAG_LONGITUDE, 'W');
    const double altitude = coordinate(t, gps, TAG_ALTITUDE, 1);

    /* A camera with no fix writes zeros. */
    if (latitude != 0 || longitude != 0)
        fwr_capture_set_location(capture, latitude, longitude, altitude);
}

static tiff in_jpeg(const uint8_t *file, size_t size) {
    for (size_t at = 2; at + 4 <= size && file[at] == 0xff && file[at + 1] != JPEG_SOS;) {
        const size_t length = AV_RB16(file + at + 2);

        if (file[at + 1] == JPEG_APP1 && length > 8 && at + 2 + length <= size &&
            !memcmp(file + at + 4, "Exif\0", 6))
            return (tiff){file + at + 10, length - 8};
        at += 2 + length;
    }
    return (tiff){0};
}

static tiff in_png(const uint8_t *file, size_t size) {
    for (size_t at = 8; at + 12 <= size;) {
        const size_t length = AV_RB32(file + at);

        if (!memcmp(file + at + 4, "eXIf", 4) && at + 12 + length <= size)
            return (tiff){file + at + 8, length};
        at += 12 + length;
    }
    return (tiff){0};
}

/* Some writers keep the "Exif" prefix that the data has in a JPEG. */
static tiff in_webp(const uint8_t *file, size_t size) {
    for (size_t at = 12; at + 8 <= size;) {
        const size_t length = AV_RL32(file + at + 4);

        if (!memcmp(file + at, "EXIF", 4) && length > 6 && at + 8 + length <= size) {
            const size_t prefix = memcmp(file + at + 8, "Exif\0", 6) ? 0 : 6;

            return (tiff){file + at + 8 + prefix, length - prefix};
        }
        at += 8 + FWR_ROUND_UP(length, 2);
    }
    return (tiff){0};
}

/* Empty if the file has no EXIF. */
static tiff in_file(const uint8_t *file, size_t size) {
    tiff t = {file, size};

    if (size > 4 && !memcmp(file, "\xff\xd8", 2))
        t = in_jpeg(file, size);
    else if (size > 4 && !memcmp(file, "\x89PNG", 4))
        t = in_png(file, size);
    else if (size > 12 && !memcmp(file + 8, "WEBP", 4))
        t = in_webp(file, size);
    if (t.size < 8 || (memcmp(t.data, "II*", 4) != 0 && memcmp(t.data, "MM\0*", 4) != 0))
        return (tiff){0};
    return t;
}

void fwr_capture_from_exif(fwr_capture *capture, const uint8_t *file, size_t size) {
    const tiff t = in_file(file, size);

    read_time(capture, t, read_uint(t, 4, 4));
    read_location(capture, t, read_uint(t, 4, 4));
}

bool fwr_orientation_from_exif(int32_t matrix[9], const uint8_t *file, size_t size) {
    static const struct {
        int clockwise;
        bool mirrored;
    } orientations[] = {[2] = {0, true}, {180, false}, {180, true}, {90, true},
                        {90, false},     {-90, true},  {-90, false}};
    const tiff t = in_file(file, size);
    const size_t entry = find_entry(t, read_uint(t, 4, 4), TAG_ORIENTATION);
    const size_t orientation = entry ? read_uint(t, entry + 8, 2) : 0;

    if (orientation < 2 || orientation >= FWR_COUNT(orientations))
        return false;
    av_display_rotation_set(matrix, orientations[orientation].clockwise);
    av_display_matrix_flip(matrix, orientations[orientation].mirrored, 0);
    return true;
}
