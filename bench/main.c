/* frameweir-bench: the list of benchmarks. docs/performance.md describes their method. */
#include "benchmarks.h"
#include "harness.h"
#include "suite.h"

#include <string.h>

static const benchmark benchmarks[] = {
    {"command-4k", "gpu", bench_command_4k, 30, "4K stitched to MP4, against FFmpeg's command"},
    {"command-two-files", "gpu", bench_command_two_files, 30, "the same from two H.264 files"},
    {"command-jpeg", "gpu", bench_command_jpeg, 30, "4K stitched to JPEG stills, likewise"},
    {"sample-stills", "gpu", bench_sample_stills, 120,
     "a JPEG for each second of 5 minutes, likewise"},
    {"command-png", "gpu", bench_command_png, 30, "4K stitched to PNG stills, likewise"},
    {"photo-batch", "gpu", bench_photo_batch, 120, "a folder of photographs, against GNU parallel"},
    {"command-photo", "gpu", bench_command_photo, 15, "two photographs to a JPEG, likewise"},
    {"command-short", "gpu", bench_command_short, 15, "one second to 720p, against FFmpeg's CPU"},
    {"h264-encode", "gpu", bench_h264_encode, 30, "3840x1920 on the GPU, against x264 superfast"},
    {"jpeg-decode", "gpu", bench_jpeg_decode, 30, "8K stills, against nvJPEG alone"},
    {"stabilize-gyro", "gpu", bench_stabilize_gyro, 60,
     "shaking 4K by a log, against unstabilised"},
    {"stabilize-image", "gpu", bench_stabilize_image, 60, "the same by its pictures"},

    {"stitch-kernel", "gpu", bench_stitch_kernel, 10, "8K on the GPU, against NPP's remap"},
    {"stitch-multiband", "gpu", bench_stitch_multiband, 10, "the same with multiband and exposure"},
    {"stitch-default", "gpu", bench_stitch_default, 20,
     "real footage with flow and exposure, likewise"},
    {"stitch-moving", "gpu", bench_stitch_moving, 20, "the same with a moving view and shutter"},
    {"stitch-10-bit", "gpu", bench_stitch_10_bit, 20, "the same in P010"},
    {"stitch-cubic", "gpu", bench_stitch_cubic, 20, "the same in NV12, cubic"},
    {"reframe", "gpu", bench_reframe, 20, "5.7K to a moving 1080p view, against NPP's sphere"},
    {"host-pinned", "gpu", bench_host_pinned, 10, "8K in pinned memory, against its copies alone"},
    {"host-malloc", "gpu", bench_host_malloc, 10, "8K in pageable memory, against pinning frames"},
    {"one-copy-engine", "gpu", bench_one_copy_engine, 10, "one copy lane, against no overlap"},
    {"small-frames", "gpu", bench_small_frames, 10, "8 kernels on 320x240, against plain launches"},
    {"decode-stitch", "gpu", bench_decode_stitch, 15, "real video, against FFmpeg only decoding"},
    {"decode-scale", "gpu", bench_decode_scale, 30, "real video halved, against scale_cuda"},
    {"file-to-file", "gpu", bench_file_to_file, 30, "stitched to H.264, against the encoder alone"},
    {"cancel", "gpu", bench_cancel, 15, "all but keyframes cancelled, against none"},
    {"urgent", "gpu", bench_urgent, 10, "p99 on a full bus, against the median on an idle GPU"},
    {"inherit", "gpu", bench_inherit, 10, "p99 behind 64 8K jobs, against no inheritance"},
    {"check-overhead", "gpu", bench_check_overhead, 10, "host-pinned under check, against without"},
    {"stitch-cpu", "cpu", bench_stitch_cpu, 60, "3840x1920 on the CPU, against FFmpeg's v360"},
    {"stitch-cpu-default", "cpu", bench_stitch_cpu_default, 60, "the same with the defaults"},
    {"sample-stills-cpu", "cpu", bench_sample_stills_cpu, 120, "sample-stills on the CPU"},
    {"photo-batch-cpu", "cpu", bench_photo_batch_cpu, 60, "photo-batch on the CPU, at 1920x960"},
    {"stabilize-gyro-cpu", "cpu", bench_stabilize_gyro_cpu, 120, "stabilize-gyro on the CPU"},
    {"stabilize-image-cpu", "cpu", bench_stabilize_image_cpu, 120, "stabilize-image on the CPU"},

    {"memory-floor", "gpu", bench_memory_floor, 10, "the 8K kernel beside a copy on the GPU"},
    {"six-lenses", "gpu", bench_six_lenses, 10, "the 8K kernel with six lenses beside two"},
    {"many-pipelines", "gpu", bench_many_pipelines, 10, "16 pipelines at 1080p beside one at 8K"},
    {"first-frame", "gpu", bench_first_frame, 10, "from a CUDA context to the first 8K frame"},
    {"memory", "gpu", bench_memory, 10, "GPU memory of an 8K stream, with and without a cap"},
    {"clip-memory", "gpu", bench_clip_memory, 15, "memory of a clip, longer and with a cap"},
    {"idle", "gpu", bench_idle, 10, "processor time of an idle pipeline"},
    {"live-delay", "gpu", bench_live_latency, 30, "1080p from UDP to a fast and a slow reader"},
    {"live-delay-cpu", "cpu", bench_live_latency_cpu, 30, "the same on the CPU"},
};

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], BENCH_SERVE) == 0)
        bench_run("host-job", bench_serve_host_job, "/dev/null");
    return suite_main(argc, argv, benchmarks, BENCH_COUNT(benchmarks));
}
