/* Runs `ffmpeg`, to generate the inputs and as the reference decoder. */
#include "clips.h"

#include "base/arith.h"
#include "frame/format.h"
#include "support/clip_cache.h"

#include <libavutil/adler32.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Components that a small FFmpeg build may lack, each after the arguments that need it. */
static const struct {
    const char *words, *kind, *name;
} optional_components[] = {
    {"-c:v libx265", "encoder", "libx265"},
    {"-c:v libvpx-vp9", "encoder", "libvpx-vp9"},
    {"-c:v mpeg4", "encoder", "mpeg4"},
    {"-c:v mpeg2video", "encoder", "mpeg2video"},
    {".mpg", "muxer", "mpeg"},
    {"-bsf:v noise", "bsf", "noise"},
    {".avi", "muxer", "avi"},
    {".webm", "muxer", "webm"},
    {".tif", "encoder", "tiff"},
};

const char *clip(const char *name, const char *arguments) {
    const char *path = test_scratch(name), *request = test_text("%s %s", arguments, name);

    if (access(path, F_OK) == 0)
        return path;
    test_need_program("ffmpeg");
    for (int i = 0; i < FWR_COUNT(optional_components); i++) {
        if (strstr(request, optional_components[i].words))
            test_need_ffmpeg(optional_components[i].kind, optional_components[i].name);
    }
    return test_ffmpeg_output(name, arguments);
}

uint32_t checksum_of(const fwr_image *image) {
    const fwr_format format = {image->width, image->height, image->format, {0}};
    const bool nv12 = image->format == FWR_NV12;
    uint32_t sum = 1;

    for (int i = 0; i < (nv12 ? 3 : fwr_layout_of(image->format)->planes); i++) {
        const int plane = nv12 && i ? 1 : i;
        const size_t bytes = fwr_plane_row_bytes(&format, plane);

        for (int y = 0; y < fwr_plane_height(&format, plane); y++) {
            const uint8_t *row = (const uint8_t *)image->data[plane] + y * image->stride[plane];
            uint8_t chroma[FWR_MAX_SIDE / 2];

            for (size_t x = 0; nv12 && i && x < bytes / 2; x++)
                chroma[x] = row[2 * x + (size_t)i - 1];
            sum = nv12 && i ? av_adler32_update(sum, chroma, bytes / 2)
                            : av_adler32_update(sum, row, bytes);
        }
    }
    return sum;
}

checksums reference_checksums(const char *path, const char *format) {
    const char *line =
        test_must_run("ffmpeg -v quiet -nostdin -noautorotate -i 'file:%s' -map 0:v:0 "
                      "-fps_mode passthrough -pix_fmt %s -f framemd5 -hash adler32 -",
                      path, format);
    checksums result = {0};

    for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
        if (line[0] == '#')
            continue;
        assert_true(result.count < MAX_FRAMES);
        result.of[result.count++] = (uint32_t)strtoul(end - 8, NULL, 16);
    }
    return result;
}

void assert_same_checksums(const checksums *got, const checksums *expected, int first, int count) {
    assert_int_equal(got->count, count);
    assert_true(count > 0 && first + count <= expected->count);

    for (int i = 0; i < count; i++) {
        int like = expected->count - 1;

        while (like >= 0 && expected->of[like] != got->of[i])
            like--;
        if (got->of[i] != expected->of[first + i])
            fail_msg("frame %d should be the reference's %d, but is its %d (-1 is none)", i,
                     first + i, like);
    }
}
