/* Recognises HEIF, AVIF and camera raw files by their first bytes. */
#include "media/ffmpeg/photo_format.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/os/file.h"

#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>

#include <string.h>

/* These are TIFF inside, so FFmpeg would give their preview, or the sensor's mosaic. */
#define RAW_EXTENSIONS "3fr,arw,cr2,dcr,erf,iiq,kdc,mef,mos,nef,nrw,pef,sr2,srf,srw"

enum {
    HEAD_SIZE = 64
};

static bool has_brand(const uint8_t *head, const char *brands) {
    const uint32_t end = FWR_MIN(AV_RB32(head), HEAD_SIZE);

    for (uint32_t at = 8; !memcmp(head + 4, "ftyp", 4) && at + 4 <= end; at += 4) {
        for (const char *brand = brands; *brand; brand += 4) {
            if (!memcmp(head + at, brand, 4))
                return true;
        }
    }
    return false;
}

static bool is_camera_raw(const char *path, const uint8_t *head, bool readable) {
    /* Olympus, Panasonic, Fujifilm and Sigma. */
    static const char *const signatures[] = {"IIRO", "IIRS", "MMOR", "IIU", "FUJIFILMCCD", "FOVb"};
    const bool tiff = !memcmp(head, "II*\0", 4) || !memcmp(head, "MM\0*", 4);

    for (int i = 0; i < FWR_COUNT(signatures); i++) {
        if (!readable && !memcmp(head, signatures[i], strlen(signatures[i])))
            return true;
    }
    return has_brand(head, "crx ") ||
           (tiff && (!memcmp(head + 8, "CR\2", 3) || av_match_ext(path, RAW_EXTENSIONS) ||
                     (!readable && av_match_ext(path, "dng,gpr"))));
}

/* Phones store a photograph as a grid of tiles, of which FFmpeg makes a stream each. */
static bool is_whole_picture(const AVFormatContext *format) {
#if LIBAVFORMAT_VERSION_MAJOR >= 61
    for (unsigned i = 0; i < format->nb_stream_groups; i++) {
        if (format->stream_groups[i]->type == AV_STREAM_GROUP_PARAMS_TILE_GRID)
            return false;
    }
#endif
    return format->nb_streams && avcodec_find_decoder(format->streams[0]->codecpar->codec_id);
}

static bool read_head(const char *path, uint8_t head[HEAD_SIZE]) {
    const atomic_bool never = false;
    fwr_infile file = {0};

    if (!fwr_is_regular_file(path) || fwr_path_access(path, FWR_MAY_READ) != FWR_OS_OK ||
        fwr_infile_open(&file, path) != FWR_OK)
        return false;

    const int64_t size = fwr_infile_read(&file, 0, head, HEAD_SIZE, &never);
    fwr_infile_close(&file);
    return size > 0;
}

fwr_status fwr_check_photo_format(const char *path, const AVFormatContext *format) {
    uint8_t head[HEAD_SIZE] = {0};

    /* Video needs no second look. */
    if ((format && format->duration > AV_TIME_BASE) || !read_head(path, head))
        return FWR_OK;
    if (is_camera_raw(path, head, format != NULL))
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s is a camera raw file; develop it to TIFF or JPEG first, as darktable "
                        "or RawTherapee does",
                        path);

    const char *name = has_brand(head, "avifavis")                   ? "an AVIF"
                       : has_brand(head, "heicheixheimheishevchevx") ? "a HEIC"
                       : has_brand(head, "mif1msf1")                 ? "a HEIF"
                                                                     : NULL;
    if (name && !(format && is_whole_picture(format)))
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s is %s image that this FFmpeg cannot read as one picture; convert it to "
                        "JPEG or PNG first, as libheif's heif-convert does",
                        path, name);
    return FWR_OK;
}
