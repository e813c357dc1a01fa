/* Wraps EXIF, XMP and ICC profiles as JPEG segments, PNG chunks or TIFF tags. */
#include "media/metadata/still_write.h"

#include "base/arith.h"
#include "media/metadata/exif.h"
#include "media/metadata/gpano.h"
#include "media/metadata/still_read.h"
#include "media/metadata/tiff_write.h"
#include "media/metadata/xmp.h"

#include <libavutil/crc.h>
#include <libavutil/intreadwrite.h>

#include <string.h>

enum {
    PNG_HEADER_SIZE = 33, /* the signature and the IHDR chunk */
    JPEG_APP1 = 0xe1,
    JPEG_APP2 = 0xe2,
    ICC_SEGMENT_SIZE = 65519, /* of the profile */
    ICC_MAX_SEGMENTS = 255,
    MAX_JPEG_XMP = 65502,
};

bool fwr_icc_profile_fits(const fwr_bytes *profile, bool grey) {
    return profile->size > 20 && !memcmp(profile->data + 16, grey ? "GRAY" : "RGB ", 4);
}

static void add_segment(fwr_bytes *to, uint8_t marker, const char *prefix, size_t prefix_size,
                        const char *body, size_t size) {
    uint8_t header[4] = {0xff, marker};

    if (!size)
        return;
    AV_WB16(header + 2, 2 + prefix_size + size);
    fwr_bytes_add(to, header, sizeof header);
    fwr_bytes_add(to, prefix, prefix_size);
    fwr_bytes_add(to, body, size);
}

/* FFmpeg 5.1's JPEG encoder could write these, but repeats a frame's profile in later frames. */
static void add_profile_segments(fwr_bytes *to, const fwr_bytes *profile) {
    const size_t count = FWR_DIV_UP(profile->size, ICC_SEGMENT_SIZE);
    char prefix[14] = "ICC_PROFILE";

    for (size_t i = 0; count <= ICC_MAX_SEGMENTS && i < count; i++) {
        const size_t at = i * ICC_SEGMENT_SIZE;

        prefix[12] = (char)(i + 1);
        prefix[13] = (char)count;
        add_segment(to, JPEG_APP2, prefix, sizeof prefix, profile->data + at,
                    FWR_MIN(profile->size - at, ICC_SEGMENT_SIZE));
    }
}

/* `prefix` begins with the chunk's type. */
static void add_chunk(fwr_bytes *to, const char *prefix, size_t prefix_size, const char *body,
                      size_t size) {
    const AVCRC *table = av_crc_get_table(AV_CRC_32_IEEE_LE);
    const uint32_t crc = av_crc(table, UINT32_MAX, (const uint8_t *)prefix, prefix_size);
    uint8_t number[4];

    AV_WB32(number, prefix_size - 4 + size);
    fwr_bytes_add(to, number, sizeof number);
    fwr_bytes_add(to, prefix, prefix_size);
    fwr_bytes_add(to, body, size);
    AV_WB32(number, ~av_crc(table, crc, (const uint8_t *)body, size));
    fwr_bytes_add(to, number, sizeof number);
}

/* A photograph that the track misses keeps its own position. A video's frame then has none, since
 * the recording's one location is of another time. */
static fwr_status find_geotag(const fwr_video *video, const fwr_side_data *photograph, int64_t pts,
                              const fwr_view_matrix *view, fwr_geotag *geotag) {
    const fwr_source_info *source = video->source_info;
    double time = (double)pts * video->time_base.num / video->time_base.den;

    if (source->gps_by_capture_time) {
        fwr_capture capture = {0};

        if (photograph)
            FWR_TRY(fwr_exif_read(&photograph->exif, &capture, NULL));
        time = fwr_capture_utc(&capture);
    }
    *geotag = fwr_geotag_at(&source->gps, time, view);
    geotag->replaces |= !photograph;
    return FWR_OK;
}

static fwr_status make_exif(const fwr_video *video, const fwr_side_data *photograph, int64_t pts,
                            const fwr_geotag *geotag, fwr_bytes *exif) {
    const AVRational time_base = {video->time_base.num, video->time_base.den};

    if (photograph)
        return fwr_exif_for_photograph(&photograph->exif, video, geotag, exif);
    if (!video->source_info)
        return FWR_OK;

    fwr_capture capture = video->source_info->capture;
    fwr_capture_advance(&capture, av_rescale_q(pts, time_base, AV_TIME_BASE_Q));
    fwr_capture_set_utc(&capture, geotag->fix.utc);
    return fwr_exif_for_capture(&capture, geotag, exif);
}

/* The photograph's own properties are left out where they do not fit a JPEG segment. */
static fwr_status make_xmp(enum AVCodecID codec, const fwr_video *video,
                           const fwr_side_data *photograph, const fwr_geotag *geotag,
                           fwr_still_metadata *metadata, fwr_bytes *xmp) {
    const fwr_bytes *original = photograph ? &photograph->xmp : NULL;
    fwr_bytes gpano = {0};
    fwr_status status = fwr_gpano_write(video, original, geotag->heading, &gpano);

    if (status == FWR_OK)
        status = fwr_xmp_write(original, !geotag->replaces, &gpano, xmp);
    if (status == FWR_OK && codec == AV_CODEC_ID_MJPEG && xmp->size > MAX_JPEG_XMP) {
        metadata->xmp_left_out = true;
        fwr_bytes_free(xmp);
        status = fwr_xmp_write(NULL, false, &gpano, xmp);
    }
    fwr_bytes_free(&gpano);
    return status;
}

bool fwr_still_holds_metadata(enum AVCodecID codec) {
    return codec == AV_CODEC_ID_MJPEG || codec == AV_CODEC_ID_PNG || codec == AV_CODEC_ID_TIFF;
}

static void wrap(enum AVCodecID codec, const AVPacket *packet, const fwr_bytes *exif,
                 const fwr_bytes *xmp, fwr_still_metadata *metadata) {
    fwr_bytes *to = &metadata->bytes;

    if (codec == AV_CODEC_ID_MJPEG) {
        /* After the SOI marker, and the JFIF segment that has to follow it. */
        metadata->at = AV_RB16(packet->data + 2) == 0xffe0 ? 4U + AV_RB16(packet->data + 4) : 2;
        add_segment(to, JPEG_APP1, "", 0, exif->data, exif->size);
        add_segment(to, JPEG_APP1, FWR_JPEG_XMP_PREFIX, sizeof FWR_JPEG_XMP_PREFIX, xmp->data,
                    xmp->size);
        return;
    }

    metadata->at = PNG_HEADER_SIZE;
    if (exif->size)
        add_chunk(to, "eXIf", 4, exif->data + sizeof FWR_EXIF_PREFIX,
                  exif->size - sizeof FWR_EXIF_PREFIX);
    if (xmp->size)
        add_chunk(to, FWR_PNG_XMP_PREFIX, sizeof FWR_PNG_XMP_PREFIX, xmp->data, xmp->size);
}

fwr_status fwr_still_metadata_make(enum AVCodecID codec, const fwr_video *video,
                                   const AVPacket *packet, const fwr_view_matrix *view,
                                   bool omits_location, fwr_still_metadata *metadata) {
    const fwr_side_data *photograph =
        packet->opaque_ref ? av_buffer_get_opaque(packet->opaque_ref) : NULL;
    fwr_geotag geotag = fwr_geotag_none(omits_location);
    fwr_bytes exif = {0}, xmp = {0};

    if (!fwr_still_holds_metadata(codec))
        return FWR_OK;
    if (!omits_location && video->source_info && fwr_gps_count(&video->source_info->gps))
        FWR_TRY(find_geotag(video, photograph, packet->pts, view, &geotag));
    metadata->off_track = geotag.missed;

    fwr_status status = make_exif(video, photograph, packet->pts, &geotag, &exif);
    if (status == FWR_OK)
        status = make_xmp(codec, video, photograph, &geotag, metadata, &xmp);
    if (status == FWR_OK && codec == AV_CODEC_ID_TIFF)
        status = fwr_tiff_make_prefix(packet->data, &exif, &xmp, &metadata->bytes);
    else if (status == FWR_OK)
        wrap(codec, packet, &exif, &xmp, metadata);
    if (codec == AV_CODEC_ID_MJPEG && photograph && !video->recoloured &&
        fwr_icc_profile_fits(&photograph->icc_profile, false))
        add_profile_segments(&metadata->bytes, &photograph->icc_profile);
    fwr_bytes_free(&exif);
    fwr_bytes_free(&xmp);
    return status == FWR_OK ? fwr_bytes_status(&metadata->bytes) : status;
}
