/* Tone mapping: zimg gives linear BT.709 light, the EETF of ITU-R BT.2390 compresses its
 * highlights, and zimg encodes the result for a BT.1886 display. */
#include "stages/lut/tone_map.h"

#include "base/arith.h"
#include "base/error.h"

#include <zimg.h>

#include <math.h>
#include <stdlib.h>

/* In cd/m². */
enum {
    REFERENCE_WHITE = 203, /* of ITU-R BT.2408; 1 in linear light here, and SDR's peak */
    NOMINAL_PEAK = 1000,   /* of HLG, and of most PQ masters */
    PQ_PEAK = 10000
};

enum {
    ALIGNMENT = 64, /* of zimg's buffers */
    WIDTH = 1024    /* entries that zimg converts at a time */
};

typedef struct encoding {
    int transfer, primaries; /* zimg's constants are H.273's codes */
} encoding;

static const encoding linear = {ZIMG_TRANSFER_LINEAR, ZIMG_PRIMARIES_BT709};
static const encoding sdr = {ZIMG_TRANSFER_BT709, ZIMG_PRIMARIES_BT709};

int fwr_tone_map_peak(const fwr_video *video) {
    const int content = video->hdr.max_cll, display = video->hdr.max_luminance / FWR_LUMINANCE_UNIT;

    if (video->format.color.transfer == FWR_TRANSFER_HLG)
        return NOMINAL_PEAK;
    /* Some encoders write placeholders, which are darker than any HDR. */
    if (content >= REFERENCE_WHITE && content <= PQ_PEAK)
        return content;
    return display >= REFERENCE_WHITE && display <= PQ_PEAK ? display : NOMINAL_PEAK;
}

static fwr_status zimg_failed(void) {
    char reason[256];

    if (zimg_get_last_error(reason, sizeof reason) == ZIMG_ERROR_OUT_OF_MEMORY)
        return fwr_out_of_memory();
    return fwr_fail(FWR_ERR_UNSUPPORTED,
                    "cannot tone-map this HDR video: %s; keep it at 10 bits with the codec hevc, "
                    "or apply a LUT",
                    reason);
}

static zimg_image_format row_format(encoding e) {
    zimg_image_format format;

    zimg_image_format_default(&format, ZIMG_API_VERSION);
    format.width = WIDTH;
    format.height = 1;
    format.pixel_type = ZIMG_PIXEL_FLOAT;
    format.color_family = ZIMG_COLOR_RGB;
    format.matrix_coefficients = ZIMG_MATRIX_RGB;
    format.transfer_characteristics = (zimg_transfer_characteristics_e)e.transfer;
    format.color_primaries = (zimg_color_primaries_e)e.primaries;
    return format;
}

static fwr_status run_graph(const zimg_filter_graph *graph, void *scratch, float *colours,
                            size_t entries) {
    _Alignas(ALIGNMENT) float in[3][WIDTH] = {{0}}, out[3][WIDTH];
    zimg_image_buffer_const from = {.version = ZIMG_API_VERSION};
    zimg_image_buffer to = {.version = ZIMG_API_VERSION};

    for (int c = 0; c < 3; c++) {
        from.plane[c].data = in[c];
        to.plane[c].data = out[c];
        from.plane[c].stride = to.plane[c].stride = sizeof in[c];
        from.plane[c].mask = to.plane[c].mask = ZIMG_BUFFER_MAX;
    }
    for (size_t first = 0; first < entries; first += WIDTH) {
        const size_t count = 3 * FWR_MIN(entries - first, WIDTH);
        float *rgb = colours + 3 * first;

        for (size_t i = 0; i < count; i++)
            in[i % 3][i / 3] = rgb[i];
        if (zimg_filter_graph_process(graph, &from, &to, scratch, NULL, NULL, NULL, NULL))
            return zimg_failed();
        for (size_t i = 0; i < count; i++)
            rgb[i] = out[i % 3][i / 3];
    }
    return FWR_OK;
}

static fwr_status convert(float *rgb, size_t entries, encoding from, encoding to) {
    const zimg_image_format from_format = row_format(from), to_format = row_format(to);
    zimg_graph_builder_params params;
    size_t size;

    zimg_graph_builder_params_default(&params, ZIMG_API_VERSION);
    params.nominal_peak_luminance = REFERENCE_WHITE;
    params.cpu_type = ZIMG_CPU_NONE; /* so that the parts of a job agree across machines */

    zimg_filter_graph *graph = zimg_filter_graph_build(&from_format, &to_format, &params);
    if (!graph || zimg_filter_graph_get_tmp_size(graph, &size)) {
        zimg_filter_graph_free(graph);
        return zimg_failed();
    }

    char *memory = malloc(size + ALIGNMENT);
    const fwr_status status =
        memory ? run_graph(graph, memory + -(uintptr_t)memory % ALIGNMENT, rgb, entries)
               : fwr_out_of_memory();
    free(memory);
    zimg_filter_graph_free(graph);
    return status;
}

/* SMPTE ST 2084, on whose scale the EETF is defined. */
#define PQ_M1 0.1593017578125F
#define PQ_M2 78.84375F
#define PQ_C1 0.8359375F
#define PQ_C2 18.8515625F
#define PQ_C3 18.6875F

static float to_pq(float light) {
    const float power = powf(light * REFERENCE_WHITE / PQ_PEAK, PQ_M1);

    return powf((PQ_C1 + PQ_C2 * power) / (1 + PQ_C3 * power), PQ_M2);
}

static float from_pq(float signal) {
    const float power = powf(signal, 1 / PQ_M2);

    return powf((power - PQ_C1) / (PQ_C2 - PQ_C3 * power), 1 / PQ_M1) * PQ_PEAK / REFERENCE_WHITE;
}

/* The curve scales all channels by what it does to the brightest, which keeps the hue. Colours
 * outside BT.709 have a negative channel, and are clipped. */
static void compress_highlights(fwr_lut_table *cube, float peak) {
    const float top = to_pq(peak), white = to_pq(1) / top;
    const float knee = 1.5F * white - 0.5F, knee_light = from_pq(knee * top);

    for (size_t i = 0; i < fwr_lut_cube_entries(cube->size); i++) {
        float *rgb = cube->rgb + 3 * i;
        const float light = fmaxf(fmaxf(rgb[0], rgb[1]), rgb[2]);
        float gain = 1;

        if (light >= peak) {
            gain = 1 / light;
        } else if (light > knee_light && knee < 1) {
            const float rest = 1 - (to_pq(light) / top - knee) / (1 - knee);

            /* With this knee, the standard's Hermite spline reduces to one cubic term. */
            gain = from_pq((white - (white - knee) * rest * rest * rest) * top) / light;
        }
        for (int c = 0; c < 3; c++)
            rgb[c] = fmaxf(rgb[c], 0) * gain;
    }
}

static encoding encoding_of(const fwr_color *color) {
    const bool tagged = color->primaries && color->primaries != ZIMG_PRIMARIES_UNSPECIFIED;

    return (encoding){color->transfer, tagged ? color->primaries : ZIMG_PRIMARIES_BT2020};
}

fwr_status fwr_tone_map_lut(const fwr_color *color, int peak, fwr_lut *lut) {
    const size_t entries = fwr_lut_cube_entries(FWR_LUT_COMPUTED_SIZE);

    FWR_TRY(fwr_lut_identity(FWR_LUT_COMPUTED_SIZE, &lut->cube));
    FWR_TRY(convert(lut->cube.rgb, entries, encoding_of(color), linear));
    compress_highlights(&lut->cube, (float)peak / REFERENCE_WHITE);
    return convert(lut->cube.rgb, entries, linear, sdr);
}

fwr_status fwr_map_from_sdr(const fwr_format *format, float *rgb, size_t count) {
    if (fwr_is_hdr(format))
        return convert(rgb, count, sdr, encoding_of(&format->color));
    if (format->color.primaries == FWR_PRIMARIES_BT2020)
        return convert(rgb, count, sdr, (encoding){sdr.transfer, ZIMG_PRIMARIES_BT2020});
    return FWR_OK;
}
