/* Turns EXIF into a capture and back, and brings a photograph's own up to date with its pixels. */
#include "media/metadata/exif.h"

#include "base/arith.h"
#include "base/os/clock.h"

#include <libavutil/avstring.h>
#include <libavutil/display.h>
#include <libexif/exif-data.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_EXIF_SIZE = 65533,    /* of a JPEG segment; libexif loads no more either */
    IFD_ENTRY_SIZE = 12,      /* tag, format, count, and the value or its offset */
    TICKS_PER_SECOND = 10000, /* of arc */
};

/* By EXIF's number, from 1. */
static const struct {
    int clockwise;
    bool mirrored;
} orientations[] = {[2] = {0, true}, {180, false}, {180, true}, {90, true},
                    {90, false},     {-90, true},  {-90, false}};

/* By default libexif would drop the tags that it does not know, and invent those that it misses. */
static ExifData *create(const fwr_bytes *exif) {
    ExifData *data = exif_data_new();

    if (!data)
        return NULL;
    exif_data_unset_option(data, EXIF_DATA_OPTION_IGNORE_UNKNOWN_TAGS |
                                     EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    if (exif && exif->size)
        exif_data_load_data(data, (const unsigned char *)exif->data, (unsigned)exif->size);
    return data;
}

/* NULL unless the tag has at least one value of that format. */
static const ExifEntry *find(ExifData *data, ExifIfd ifd, int tag, ExifFormat format) {
    const ExifEntry *entry = exif_content_get_entry(data->ifd[ifd], (ExifTag)tag);

    return entry && entry->format == format && entry->data &&
                   entry->size >= exif_format_get_size(format)
               ? entry
               : NULL;
}

static void remove_tag(ExifData *data, ExifIfd ifd, int tag) {
    ExifEntry *entry = exif_content_get_entry(data->ifd[ifd], (ExifTag)tag);

    if (entry)
        exif_content_remove_entry(data->ifd[ifd], entry);
}

/* `value` is in the data's byte order. */
static fwr_status set(ExifData *data, ExifIfd ifd, int tag, ExifFormat format, const void *value,
                      size_t size) {
    ExifEntry *entry = exif_entry_new();

    remove_tag(data, ifd, tag);
    if (entry && (entry->data = malloc(size))) {
        memcpy(entry->data, value, size);
        entry->tag = (ExifTag)tag;
        entry->format = format;
        entry->size = (unsigned)size;
        entry->components = size / exif_format_get_size(format);
        exif_content_add_entry(data->ifd[ifd], entry);
    }
    if (entry)
        exif_entry_unref(entry);
    return exif_content_get_entry(data->ifd[ifd], (ExifTag)tag) ? FWR_OK : fwr_out_of_memory();
}

static fwr_status set_text(ExifData *data, ExifIfd ifd, int tag, const char *text) {
    return set(data, ifd, tag, EXIF_FORMAT_ASCII, text, strlen(text) + 1);
}

static fwr_status set_short(ExifData *data, ExifIfd ifd, int tag, int number) {
    unsigned char value[2];

    exif_set_short(value, exif_data_get_byte_order(data), (ExifShort)number);
    return set(data, ifd, tag, EXIF_FORMAT_SHORT, value, sizeof value);
}

/* False if there is no entry left. */
static bool remove_largest(ExifData *data) {
    ExifEntry *largest = NULL;

    for (int ifd = 0; ifd < EXIF_IFD_COUNT; ifd++) {
        for (unsigned i = 0; i < data->ifd[ifd]->count; i++) {
            if (!largest || data->ifd[ifd]->entries[i]->size > largest->size)
                largest = data->ifd[ifd]->entries[i];
        }
    }
    if (largest)
        exif_content_remove_entry(largest->parent, largest);
    return largest != NULL;
}

/* What does not fit a JPEG segment goes, from the largest on: usually just the maker's note. */
static fwr_status save(ExifData *data, fwr_bytes *exif) {
    for (bool fits = false; !fits;) {
        unsigned char *saved = NULL;
        unsigned size = 0;

        exif_data_save_data(data, &saved, &size);
        if (!saved || !size) {
            free(saved);
            return fwr_out_of_memory();
        }
        fits = size <= MAX_EXIF_SIZE || !remove_largest(data);
        if (fits)
            fwr_bytes_add(exif, saved, size);
        free(saved);
    }
    return fwr_bytes_status(exif);
}

/* Copies a directory's entries, and the directories that the first one points to. */
static fwr_status copy_directory(ExifData *data, ExifIfd ifd, const uint8_t *tiff, size_t size,
                                 size_t at) {
    const ExifByteOrder order = exif_data_get_byte_order(data);
    size_t copied = 0;

    if (!at || at + 2 > size)
        return FWR_OK;

    const size_t count =
        FWR_MIN(exif_get_short(tiff + at, order), (size - at - 2) / IFD_ENTRY_SIZE);
    for (size_t i = 0; i < count && copied <= 4 * MAX_EXIF_SIZE; i++) {
        const uint8_t *entry = tiff + at + 2 + i * IFD_ENTRY_SIZE;
        const int tag = exif_get_short(entry, order);
        const ExifFormat format = exif_get_short(entry + 2, order);
        const size_t bytes = (size_t)exif_format_get_size(format) * exif_get_long(entry + 4, order);
        const size_t offset = exif_get_long(entry + 8, order);

        if (ifd == EXIF_IFD_0 && tag == EXIF_TAG_EXIF_IFD_POINTER) {
            FWR_TRY(copy_directory(data, EXIF_IFD_EXIF, tiff, size, offset));
            copied += MAX_EXIF_SIZE;
        } else if (ifd == EXIF_IFD_0 && tag == EXIF_TAG_GPS_INFO_IFD_POINTER) {
            FWR_TRY(copy_directory(data, EXIF_IFD_GPS, tiff, size, offset));
            copied += MAX_EXIF_SIZE;
        } else if (bytes && bytes <= MAX_EXIF_SIZE && (bytes <= 4 || offset + bytes <= size) &&
                   tag != EXIF_TAG_INTEROPERABILITY_IFD_POINTER) {
            FWR_TRY(set(data, ifd, tag, format, bytes <= 4 ? entry + 8 : tiff + offset, bytes));
            /* Each entry counts, so that a damaged directory cannot take long. */
            copied += FWR_MAX(bytes, 256);
        }
    }
    return FWR_OK;
}

/* A TIFF file has its directories anywhere, where libexif looks only in the first 64 KB. */
static fwr_status from_large_tiff(ExifData *data, const uint8_t *tiff, size_t size,
                                  fwr_bytes *exif) {
    const ExifByteOrder order = tiff[0] == 'M' ? EXIF_BYTE_ORDER_MOTOROLA : EXIF_BYTE_ORDER_INTEL;

    exif_data_set_byte_order(data, order);
    FWR_TRY(copy_directory(data, EXIF_IFD_0, tiff, size, exif_get_long(tiff + 4, order)));
    return save(data, exif);
}

fwr_status fwr_exif_from_tiff(const uint8_t *tiff, size_t size, fwr_side_data *side) {
    const bool large = size > MAX_EXIF_SIZE - sizeof FWR_EXIF_PREFIX;

    if (size < 8 || (memcmp(tiff, "II*", 4) != 0 && memcmp(tiff, "MM\0*", 4) != 0))
        return FWR_OK;
    if (!large) {
        fwr_bytes_add(&side->exif, FWR_EXIF_PREFIX, sizeof FWR_EXIF_PREFIX);
        fwr_bytes_add(&side->exif, tiff, size);
        FWR_TRY(fwr_bytes_status(&side->exif));
    }

    ExifData *data = create(&side->exif);
    if (!data)
        return fwr_out_of_memory();

    const fwr_status status = large ? from_large_tiff(data, tiff, size, &side->exif) : FWR_OK;
    const ExifEntry *xmp = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_XML_PACKET);
    if (xmp && xmp->data && !side->xmp.size)
        fwr_bytes_add(&side->xmp, xmp->data, xmp->size);
    exif_data_unref(data);
    return status == FWR_OK ? fwr_bytes_status(&side->xmp) : status;
}

static void append_text(ExifData *data, ExifIfd ifd, int tag, char *text, size_t capacity) {
    const ExifEntry *entry = find(data, ifd, tag, EXIF_FORMAT_ASCII);

    if (entry)
        av_strlcatf(text, capacity, "%.*s", (int)FWR_MIN(entry->size, capacity),
                    (const char *)entry->data);
}

static void read_time(ExifData *data, fwr_capture *capture) {
    char text[64] = "";

    append_text(data, EXIF_IFD_EXIF, EXIF_TAG_DATE_TIME_ORIGINAL, text, sizeof text);
    av_strlcat(text, ".", sizeof text);
    append_text(data, EXIF_IFD_EXIF, EXIF_TAG_SUB_SEC_TIME_ORIGINAL, text, sizeof text);
    for (size_t end = strlen(text); end && text[end - 1] == ' ';)
        text[--end] = '\0';
    append_text(data, EXIF_IFD_EXIF, EXIF_TAG_OFFSET_TIME_ORIGINAL, text, sizeof text);
    fwr_capture_set_time(capture, text);

    text[0] = '\0';
    append_text(data, EXIF_IFD_0, EXIF_TAG_DATE_TIME, text, sizeof text);
    fwr_capture_set_time(capture, text);
}

/* The sum of a tag's degrees, minutes and seconds, or its one number; NAN if it has none. The tag
 * before it gives the sign. */
static double coordinate(ExifData *data, int tag, unsigned char negative) {
    const ExifEntry *entry = find(data, EXIF_IFD_GPS, tag, EXIF_FORMAT_RATIONAL);
    const ExifEntry *sign = exif_content_get_entry(data->ifd[EXIF_IFD_GPS], (ExifTag)(tag - 1));
    double value = NAN;

    /* Some phones write them as signed. */
    if (!entry)
        entry = find(data, EXIF_IFD_GPS, tag, EXIF_FORMAT_SRATIONAL);
    for (size_t i = 0; entry && i < entry->size / 8 && i < 3; i++) {
        const ExifRational part =
            exif_get_rational(entry->data + 8 * i, exif_data_get_byte_order(data));

        if (part.denominator)
            value = (i ? value : 0) + (double)part.numerator / part.denominator / pow(60, (int)i);
    }
    return sign && sign->size && sign->data && sign->data[0] == negative ? -value : value;
}

static void read_location(ExifData *data, fwr_capture *capture) {
    const double latitude = coordinate(data, EXIF_TAG_GPS_LATITUDE, 'S');
    const double longitude = coordinate(data, EXIF_TAG_GPS_LONGITUDE, 'W');

    fwr_capture_set_location(capture, latitude, longitude,
                             coordinate(data, EXIF_TAG_GPS_ALTITUDE, 1));
}

static int orientation_of(ExifData *data) {
    const ExifEntry *entry = find(data, EXIF_IFD_0, EXIF_TAG_ORIENTATION, EXIF_FORMAT_SHORT);
    const int number = entry ? exif_get_short(entry->data, exif_data_get_byte_order(data)) : 1;

    return number >= 1 && number < FWR_COUNT(orientations) ? number : 1;
}

static void matrix_of(int orientation, int32_t matrix[9]) {
    av_display_rotation_set(matrix, orientations[orientation].clockwise);
    av_display_matrix_flip(matrix, orientations[orientation].mirrored, 0);
}

fwr_status fwr_exif_read(const fwr_bytes *exif, fwr_capture *capture, int32_t matrix[9]) {
    ExifData *data = create(exif);

    if (!data)
        return fwr_out_of_memory();
    if (capture) {
        read_time(data, capture);
        read_location(data, capture);
    }
    if (matrix)
        memset(matrix, 0, 9 * sizeof *matrix);
    if (matrix && orientation_of(data) != 1)
        matrix_of(orientation_of(data), matrix);
    exif_data_unref(data);
    return FWR_OK;
}

fwr_status fwr_exif_read_camera(const fwr_bytes *exif, fwr_exif_camera *camera) {
    ExifData *data = create(exif);

    *camera = (fwr_exif_camera){0};
    if (!data)
        return fwr_out_of_memory();
    append_text(data, EXIF_IFD_0, EXIF_TAG_MAKE, camera->make, sizeof camera->make);
    append_text(data, EXIF_IFD_0, EXIF_TAG_MODEL, camera->model, sizeof camera->model);
    append_text(data, EXIF_IFD_EXIF, EXIF_TAG_BODY_SERIAL_NUMBER, camera->serial_number,
                sizeof camera->serial_number);
    exif_data_unref(data);
    return FWR_OK;
}

/* The orientation that shows pixels as `wanted` would, after `applied` has been done to them. */
static int remaining_orientation(int wanted, const int32_t applied[9]) {
    int32_t goal[9], rest[9];

    matrix_of(wanted, goal);
    for (int orientation = 1; orientation < FWR_COUNT(orientations); orientation++) {
        bool same = true;

        matrix_of(orientation, rest);
        for (int row = 0; row < 6; row += 3) {
            for (int column = 0; column < 2; column++) {
                const double product = ldexp(applied[row], -16) * ldexp(rest[column], -16) +
                                       ldexp(applied[row + 1], -16) * ldexp(rest[3 + column], -16);

                same &= fabs(product - ldexp(goal[row + column], -16)) < 0.5;
            }
        }
        if (same)
            return orientation;
    }
    return 1;
}

/* Whether a tag of the first directory is about the storage of the old file's pixels, or is a
 * block of other metadata that describes them. */
static bool describes_storage(int tag) {
    static const int ranges[][2] = {
        {0x00fe, 0x010a}, /* subfile type, size, depth, compression */
        {0x0111, 0x0111}, /* strip offsets */
        {0x0115, 0x0119}, /* samples and strips */
        {0x011c, 0x011c}, /* planar configuration */
        {0x012d, 0x012d}, /* transfer function */
        {0x013d, 0x0212}, /* predictor, palette, tiles, sample format, JPEG tables, YCbCr */
        {0x0214, 0x02bc}, /* reference black and white; XMP */
        {0x8649, 0x8649}, /* Photoshop's resources, with a thumbnail */
        {0x8773, 0x8773}, /* ICC profile */
    };

    for (int i = 0; i < FWR_COUNT(ranges); i++) {
        if (tag >= ranges[i][0] && tag <= ranges[i][1])
            return true;
    }
    return false;
}

static void remove_all(ExifContent *directory) {
    for (unsigned i = directory->count; i-- > 0;)
        exif_content_remove_entry(directory, directory->entries[i]);
}

/* The thumbnail would show the old picture, with whatever a crop has taken away. */
static void remove_old_pixels(ExifData *data) {
    ExifContent *first = data->ifd[EXIF_IFD_0];

    for (unsigned i = first->count; i-- > 0;) {
        if (describes_storage(first->entries[i]->tag))
            exif_content_remove_entry(first, first->entries[i]);
    }
    remove_all(data->ifd[EXIF_IFD_1]);
    free(data->data);
    data->data = NULL;
    data->size = 0;
}

static fwr_status update(ExifData *data, const fwr_video *video) {
    const fwr_source_info *source = video->source_info;
    int orientation = orientation_of(data);

    /* A sequence is rotated as its first still says, which leaves the others a remainder. */
    if (video->stitched)
        orientation = 1;
    else if (video->upright && source && source->has_display_matrix)
        orientation = remaining_orientation(orientation, source->display_matrix);

    remove_old_pixels(data);
    remove_tag(data, EXIF_IFD_0, EXIF_TAG_ORIENTATION);
    if (orientation != 1)
        FWR_TRY(set_short(data, EXIF_IFD_0, EXIF_TAG_ORIENTATION, orientation));
    if (video->recoloured) {
        remove_tag(data, EXIF_IFD_EXIF, EXIF_TAG_COLOR_SPACE);
        remove_tag(data, EXIF_IFD_INTEROPERABILITY, EXIF_TAG_INTEROPERABILITY_INDEX);
    }
    if (data->ifd[EXIF_IFD_EXIF]->count) {
        FWR_TRY(set_short(data, EXIF_IFD_EXIF, EXIF_TAG_PIXEL_X_DIMENSION, video->format.width));
        FWR_TRY(set_short(data, EXIF_IFD_EXIF, EXIF_TAG_PIXEL_Y_DIMENSION, video->format.height));
    }
    return FWR_OK;
}

/* Saves and releases the data, if `status` says that it is complete. */
static fwr_status finish(ExifData *data, fwr_status status, fwr_bytes *exif) {
    if (status == FWR_OK)
        status = set_text(data, EXIF_IFD_0, EXIF_TAG_SOFTWARE, "frameweir");
    if (status == FWR_OK)
        status = save(data, exif);
    exif_data_unref(data);
    return status;
}

static fwr_status set_rationals(ExifData *data, int tag, const ExifRational *parts, int count) {
    unsigned char value[3][8];

    for (int i = 0; i < count; i++)
        exif_set_rational(value[i], exif_data_get_byte_order(data), parts[i]);
    return set(data, EXIF_IFD_GPS, tag, EXIF_FORMAT_RATIONAL, value, 8 * (size_t)count);
}

static fwr_status set_angle(ExifData *data, int tag, double degrees, const char *hemisphere) {
    const long long minute = 60 * TICKS_PER_SECOND, ticks = llround(fabs(degrees) * 60 * minute);
    const ExifRational parts[] = {{(ExifLong)(ticks / minute / 60), 1},
                                  {(ExifLong)(ticks / minute % 60), 1},
                                  {(ExifLong)(ticks % minute), TICKS_PER_SECOND}};

    FWR_TRY(set_text(data, EXIF_IFD_GPS, tag - 1, hemisphere));
    return set_rationals(data, tag, parts, 3);
}

static fwr_status write_location(ExifData *data, const fwr_capture *c) {
    const ExifRational metres = {(ExifLong)llround(fmin(fabs(c->altitude), 4e6) * 1000), 1000};
    const uint8_t below_sea = c->altitude < 0;

    FWR_TRY(set(data, EXIF_IFD_GPS, EXIF_TAG_GPS_VERSION_ID, EXIF_FORMAT_BYTE, "\2\3\0\0", 4));
    FWR_TRY(set_angle(data, EXIF_TAG_GPS_LATITUDE, c->latitude, c->latitude < 0 ? "S" : "N"));
    FWR_TRY(set_angle(data, EXIF_TAG_GPS_LONGITUDE, c->longitude, c->longitude < 0 ? "W" : "E"));
    if (!c->has_altitude)
        return FWR_OK;
    FWR_TRY(set(data, EXIF_IFD_GPS, EXIF_TAG_GPS_ALTITUDE_REF, EXIF_FORMAT_BYTE, &below_sea, 1));
    return set_rationals(data, EXIF_TAG_GPS_ALTITUDE, &metres, 1);
}

/* Does nothing for NaN. The tag before it gives the unit or the reference. */
static fwr_status set_measure(ExifData *data, int tag, double value, const char *unit) {
    if (!(value >= 0 && value < 1e6))
        return FWR_OK;
    FWR_TRY(set_text(data, EXIF_IFD_GPS, tag - 1, unit));
    return set_rationals(data, tag, &(ExifRational){(ExifLong)llround(value * 100), 100}, 1);
}

static fwr_status write_gps_time(ExifData *data, double utc) {
    const long long milliseconds = isfinite(utc) ? llround(utc * 1000) : 0;
    char date[sizeof "2027:01:31"];
    struct tm time;

    if (milliseconds <= 0 || !fwr_utc_from_unix_time(milliseconds / 1000, &time) ||
        !strftime(date, sizeof date, "%Y:%m:%d", &time))
        return FWR_OK;

    const ExifRational parts[] = {{(ExifLong)time.tm_hour, 1},
                                  {(ExifLong)time.tm_min, 1},
                                  {(ExifLong)(milliseconds % 60000), 1000}};
    FWR_TRY(set_text(data, EXIF_IFD_GPS, EXIF_TAG_GPS_DATE_STAMP, date));
    return set_rationals(data, EXIF_TAG_GPS_TIME_STAMP, parts, 3);
}

static fwr_status write_geotag(ExifData *data, const fwr_geotag *geotag) {
    const fwr_gps_fix *fix = &geotag->fix;
    fwr_capture place = {0};

    if (geotag->replaces)
        remove_all(data->ifd[EXIF_IFD_GPS]);
    /* Some makers repeat the position in their note. */
    if (geotag->replaces && !geotag->located)
        remove_tag(data, EXIF_IFD_EXIF, EXIF_TAG_MAKER_NOTE);
    if (!geotag->located)
        return FWR_OK;

    fwr_capture_set_location(&place, fix->latitude, fix->longitude, fix->altitude);
    FWR_TRY(write_location(data, &place));
    FWR_TRY(write_gps_time(data, fix->utc));
    FWR_TRY(set_measure(data, EXIF_TAG_GPS_SPEED, fix->speed * 3.6, "K"));
    FWR_TRY(
        set_measure(data, EXIF_TAG_GPS_TRACK, fmod(round(fix->course * 100), 36000) / 100, "T"));
    return set_measure(data, EXIF_TAG_GPS_IMG_DIRECTION, geotag->heading, "T");
}

fwr_status fwr_exif_for_photograph(const fwr_bytes *original, const fwr_video *video,
                                   const fwr_geotag *geotag, fwr_bytes *exif) {
    /* One with no EXIF needs some if it was rotated with the rest of its sequence. */
    if (!original->size && (video->stitched || !video->upright))
        return FWR_OK;

    ExifData *data = create(original);
    if (!data)
        return fwr_out_of_memory();

    const fwr_status status = update(data, video);
    return finish(data, status == FWR_OK ? write_geotag(data, geotag) : status, exif);
}

/* The time stays in the capture's time zone, which EXIF stores in a tag of its own. */
static fwr_status write_time(ExifData *data, const char *iso) {
    const char *fraction = iso + FWR_ISO_TIME_LENGTH, *zone = fraction + strcspn(fraction, "Z+-");
    char time[FWR_ISO_TIME_LENGTH + 1], milliseconds[] = "000";

    av_strlcpy(time, iso, sizeof time);
    time[4] = time[7] = ':';
    time[10] = ' ';
    if (*fraction == '.')
        memcpy(milliseconds, fraction + 1, (size_t)FWR_MIN(zone - fraction - 1, 3));

    FWR_TRY(set(data, EXIF_IFD_EXIF, EXIF_TAG_EXIF_VERSION, EXIF_FORMAT_UNDEFINED, "0232", 4));
    FWR_TRY(set_text(data, EXIF_IFD_EXIF, EXIF_TAG_DATE_TIME_ORIGINAL, time));
    FWR_TRY(set_text(data, EXIF_IFD_EXIF, EXIF_TAG_DATE_TIME_DIGITIZED, time));
    FWR_TRY(set_text(data, EXIF_IFD_EXIF, EXIF_TAG_SUB_SEC_TIME_ORIGINAL, milliseconds));
    if (!*zone)
        return FWR_OK;
    return set_text(data, EXIF_IFD_EXIF, EXIF_TAG_OFFSET_TIME_ORIGINAL,
                    *zone == 'Z' ? "+00:00" : zone);
}

fwr_status fwr_exif_for_capture(const fwr_capture *capture, const fwr_geotag *geotag,
                                fwr_bytes *exif) {
    const bool has_time = strlen(capture->time) >= FWR_ISO_TIME_LENGTH;
    const bool has_location = capture->has_location && !geotag->replaces;

    if (!has_time && !has_location && !geotag->located)
        return FWR_OK;

    ExifData *data = create(NULL);
    if (!data)
        return fwr_out_of_memory();

    fwr_status status = has_time ? write_time(data, capture->time) : FWR_OK;
    if (status == FWR_OK)
        status = has_location ? write_location(data, capture) : write_geotag(data, geotag);
    return finish(data, status, exif);
}

fwr_status fwr_exif_to_little_endian(const fwr_bytes *original, fwr_bytes *exif) {
    ExifData *data = create(original);

    if (!data)
        return fwr_out_of_memory();
    exif_data_set_byte_order(data, EXIF_BYTE_ORDER_INTEL);
    return finish(data, FWR_OK, exif);
}
