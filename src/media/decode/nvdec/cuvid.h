/* The part of libnvcuvid that is used here. Its headers are no part of the CUDA toolkit, so the
 * structs are declared again, under this project's names. The mock in the tests reads them through
 * NVIDIA's own declarations. */
#ifndef FWR_MEDIA_DECODE_NVDEC_CUVID_H
#define FWR_MEDIA_DECODE_NVDEC_CUVID_H

#include <stdint.h>

enum {
    FWR_CUVID_H264 = 4,
    FWR_CUVID_HEVC = 8,
    FWR_CUVID_VP9 = 10,
    FWR_CUVID_AV1 = 11,
    FWR_CUVID_CODECS = 12,

    FWR_CUVID_420 = 1,
    FWR_CUVID_444 = 3,

    FWR_CUVID_NV12 = 0,
    FWR_CUVID_P016 = 1,
    FWR_CUVID_YUV444 = 2,

    FWR_CUVID_END_OF_STREAM = 1,
    FWR_CUVID_END_OF_PICTURE = 8,

    FWR_CUVID_IN_PROGRESS = 1,
    FWR_CUVID_FIRST_ERROR = 8, /* of a picture's status; the next is an error that was concealed */

    FWR_CUVID_OUT_OF_MEMORY = 2,
    FWR_CUVID_MAX_SURFACES = 32,
};

/* CUVIDDECODECAPS. Drivers from before the field `engines` leave it zero. */
typedef struct fwr_cuvid_caps {
    uint32_t codec, chroma, depth_minus_8, reserved_1[3];
    uint8_t supported, engines;
    uint16_t output_formats;
    uint32_t max_width, max_height, max_macroblocks;
    uint16_t min_width, min_height;
    uint32_t reserved_2[11];
} fwr_cuvid_caps;

typedef struct fwr_cuvid_rectangle {
    int16_t left, top, right, bottom;
} fwr_cuvid_rectangle;

/* CUVIDDECODECREATEINFO */
typedef struct fwr_cuvid_create {
    unsigned long width, height, surfaces;
    uint32_t codec, chroma;
    unsigned long flags, depth_minus_8, intra_only, max_width, max_height, reserved_1;
    fwr_cuvid_rectangle display_area;
    uint32_t output_format, deinterlace_mode;
    unsigned long target_width, target_height, output_surfaces;
    void *lock;
    fwr_cuvid_rectangle target_area;
    unsigned long reserved_2[5];
} fwr_cuvid_create;

/* CUVIDRECONFIGUREDECODERINFO */
typedef struct fwr_cuvid_reconfigure {
    uint32_t width, height, target_width, target_height, surfaces, reserved_1[12];
    fwr_cuvid_rectangle display_area, target_area;
    uint32_t reserved_2[11];
} fwr_cuvid_reconfigure;

/* The start of CUVIDPICPARAMS, which only passes from the parser to the decoder. */
typedef struct fwr_cuvid_picture {
    int width_in_macroblocks, height_in_macroblocks;
    int surface;
} fwr_cuvid_picture;

/* CUVIDPROCPARAMS */
typedef struct fwr_cuvid_map {
    int progressive;
    uint32_t unused[13];
    void *stream;
    uint32_t reserved_1[46];
    void *reserved_2[2];
} fwr_cuvid_map;

/* CUVIDGETDECODESTATUS */
typedef struct fwr_cuvid_status {
    uint32_t status, reserved_1[31];
    void *reserved_2[8];
} fwr_cuvid_status;

/* CUVIDEOFORMAT */
typedef struct fwr_cuvid_format {
    uint32_t codec, frame_rate[2];
    uint8_t progressive, luma_depth_minus_8, chroma_depth_minus_8, min_surfaces;
    uint32_t coded_width, coded_height;
    int left, top, right, bottom;
    uint32_t chroma, bitrate;
    int aspect_ratio[2];
    uint8_t signal_description[4];
    uint32_t header_size;
} fwr_cuvid_format;

/* CUVIDSOURCEDATAPACKET */
typedef struct fwr_cuvid_packet {
    unsigned long flags, size;
    const void *data;
    int64_t timestamp;
} fwr_cuvid_packet;

/* The start of CUVIDPARSERDISPINFO. */
typedef struct fwr_cuvid_display {
    int surface;
} fwr_cuvid_display;

/* CUVIDPARSERPARAMS. A callback returns 0 to fail; the first returns the surfaces to use. */
typedef struct fwr_cuvid_parser_params {
    uint32_t codec, surfaces, clock_rate, error_threshold, display_delay, reserved_1[5];
    void *user;
    int (*sequence)(void *user, fwr_cuvid_format *format);
    int (*decode)(void *user, fwr_cuvid_picture *picture);
    int (*display)(void *user, fwr_cuvid_display *picture);
    void *reserved_2[8];
} fwr_cuvid_parser_params;

/* Each returns a CUresult. All but the parser's need the context to be current. */
typedef struct fwr_cuvid {
    int (*get_caps)(fwr_cuvid_caps *caps);
    int (*create)(void **decoder, fwr_cuvid_create *info);
    int (*reconfigure)(void *decoder, fwr_cuvid_reconfigure *info);
    int (*destroy)(void *decoder);
    int (*decode)(void *decoder, fwr_cuvid_picture *picture);
    int (*get_status)(void *decoder, int surface, fwr_cuvid_status *status);
    int (*map)(void *decoder, int surface, unsigned long long *address, unsigned *pitch,
               fwr_cuvid_map *params);
    int (*unmap)(void *decoder, unsigned long long address);
    int (*create_parser)(void **parser, fwr_cuvid_parser_params *params);
    int (*parse)(void *parser, fwr_cuvid_packet *packet);
    int (*destroy_parser)(void *parser);
} fwr_cuvid;

/* Loads the library once. NULL if it is absent or lacks a function. */
const fwr_cuvid *fwr_cuvid_load(void);

#endif
