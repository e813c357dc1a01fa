/* Picks a level by the limits of A.3.1 and A.3.3. */
#include "codec/h264/level.h"

#include "base/arith.h"

enum {
    CPB_BR_VCL_FACTOR = 1250 /* Table A-2 */
};

static const fwr_h264_level levels[] = {
    {10, 1485, 99, 396, 64, 175, 64},
    {11, 3000, 396, 900, 192, 500, 128},
    {12, 6000, 396, 2376, 384, 1000, 128},
    {13, 11880, 396, 2376, 768, 2000, 128},
    {20, 11880, 396, 2376, 2000, 2000, 128},
    {21, 19800, 792, 4752, 4000, 4000, 256},
    {22, 20250, 1620, 8100, 4000, 4000, 256},
    {30, 40500, 1620, 8100, 10000, 10000, 256},
    {31, 108000, 3600, 18000, 14000, 14000, 512},
    {32, 216000, 5120, 20480, 20000, 20000, 512},
    {40, 245760, 8192, 32768, 20000, 25000, 512},
    {41, 245760, 8192, 32768, 50000, 62500, 512},
    {42, 522240, 8704, 34816, 50000, 62500, 512},
    {50, 589824, 22080, 110400, 135000, 135000, 512},
    {51, 983040, 36864, 184320, 240000, 240000, 512},
    {52, 2073600, 36864, 184320, 240000, 240000, 512},
    {60, 4177920, 139264, 696320, 240000, 240000, 8192},
    {61, 8355840, 139264, 696320, 480000, 480000, 8192},
    {62, 16711680, 139264, 696320, 800000, 800000, 8192},
};

static bool holds(const fwr_h264_level *level, const fwr_h264_params *p, int reference_frames) {
    const int64_t width = FWR_DIV_UP(p->width, 16), height = FWR_DIV_UP(p->height, 16);
    const int64_t size = width * height, side = FWR_MAX(width, height);

    return size <= level->max_fs && side * side <= 8 * (int64_t)level->max_fs &&
           size * p->frame_rate.num <= (int64_t)level->max_mbps * p->frame_rate.den &&
           size * reference_frames <= level->max_dpb_mbs &&
           FWR_MAX(p->bitrate, p->max_bitrate) <= (int64_t)level->max_br * CPB_BR_VCL_FACTOR &&
           p->buffer_size <= (int64_t)level->max_cpb * CPB_BR_VCL_FACTOR;
}

const fwr_h264_level *fwr_h264_level_for(const fwr_h264_params *params, int reference_frames) {
    int i = 0;

    while (i + 1 < FWR_COUNT(levels) && !holds(&levels[i], params, reference_frames))
        i++;
    return &levels[i];
}
