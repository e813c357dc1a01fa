/* h264_cuda through the command: its options, its tags, and what works with any encoder. */
#include "cli/command.h"

#include "base/arith.h"

#include <stdlib.h>
#include <string.h>

#define FFMPEG "ffmpeg -v error -y "
#define RUN "frameweir run $DEVICE --overwrite "
#define ENCODE RUN "--codec h264_cuda "

static void make_source(void) {
    test_need_program("ffmpeg");
    must("test -e in.mkv || " FFMPEG "-f lavfi -i testsrc2=s=130x74:r=25:d=2 -f lavfi -i sine=d=2 "
         "-vf setsar=4/3,setparams=color_primaries=bt470bg:color_trc=bt709 -colorspace bt470bg "
         "-color_range pc "
         "-chroma_sample_location center -c:v ffv1 -c:a flac in.mkv");
}

static const char *picture_types(const char *file) {
    return must("ffprobe -v error -select_streams v -show_entries frame=pict_type -of "
                "default=nw=1:nk=1 %s | tr -d '\\n' | head -c 14",
                file);
}

static double psnr_of(const char *file) {
    return test_number_after(
        must("ffmpeg -r 25 -i %s -r 25 -i in.mkv -lavfi "
             "'[0]scale=out_range=pc[a];[1]scale=out_range=pc[b];[a][b]psnr' -f null - 2>&1",
             file),
        " min:");
}

static void every_container_plays_with_the_right_tags(void **state) {
    static const char *const files[] = {"out.mp4", "out.mkv", "out.ts", "out.flv", "out.h264"};
    (void)state;

    make_source();
    for (int i = 0; i < FWR_COUNT(files); i++) {
        must(ENCODE "in.mkv -o %s", files[i]);
        assert_int_equal(count_frames(files[i]), 50);
        assert_true(psnr_of(files[i]) > 38);
    }
    /* A raw stream has only its VUI to tell these by. */
    assert_string_equal(
        must("ffprobe -v error -of csv=p=0 -show_entries stream=profile,width,height,"
             "has_b_frames,sample_aspect_ratio,level,color_range,color_space,"
             "color_transfer,color_primaries,chroma_location out.h264"),
        "High,130,74,2,4:3,10,pc,smpte170m,bt709,bt470bg,center\n");
    assert_string_equal(must("ffprobe -v error -select_streams v -of csv=p=0 -show_entries "
                             "stream=start_time,duration out.mp4"),
                        "0.000000,2.000000\n");
}

static void options_set_the_gop_the_quality_and_the_level(void **state) {
    (void)state;
    make_source();
    must(ENCODE "in.mkv -o default.mp4 -o g.mp4 -o bf.mp4 -o qp.mp4 -o b.mp4 --codec-option 2=g=6 "
                "--codec-option 3=bf=1 --codec-option 4=qp=35 --codec-option 5=b=200k "
                "--codec-option 5=maxrate=3M");
    assert_string_equal(picture_types("default.mp4"), "IBBBPBBBPBBBPB");
    assert_string_equal(picture_types("g.mp4"), "IBBBPPIBBBPPIB");
    assert_string_equal(picture_types("bf.mp4"), "IBPBPBPBPBPBPB");
    assert_true(psnr_of("qp.mp4") < psnr_of("default.mp4") - 8);

    const char *set =
        must("ffprobe -v error -select_streams v -show_entries stream=level,bit_rate b.mp4");
    assert_in_range(test_number_after(set, "bit_rate="), 190000, 210000);
    assert_contains(set, "level=21\n");

    assert_refused(2, ENCODE "in.mkv -o no.mp4 --codec-option crf=20",
                   "h264_cuda has no option \"crf\"");
    assert_refused(2, ENCODE "in.mkv -o no.mp4 --codec-option qp=0", "does not take qp=0");
    assert_refused(2, ENCODE "in.mkv -o no.mp4 --codec-option bf=17", "does not take bf=17");
    assert_refused(2, ENCODE "in.mkv -o no.mp4 --codec-option pix_fmt=yuv444p",
                   "does not take pix_fmt");
}

static void live_output_has_no_b_frames(void **state) {
    (void)state;
    make_source();
    must(ENCODE "--live in.mkv --duration 0.6 --drop block --format mpegts -o - >live.ts");
    assert_string_equal(picture_types("live.ts"), "IPPPPPPPPPPPPP");
    assert_contains(probe("live.ts", "stream=has_b_frames"), "has_b_frames=0");
}

static void raw_stream_repeats_a_frame_across_a_gap(void **state) {
    (void)state;
    make_source();
    must(FFMPEG
         "-i in.mkv -an -vf 'select=not(between(n\\,10\\,19))' -fps_mode passthrough -c:v ffv1 "
         "gap.mkv");
    must(ENCODE "gap.mkv -o gap.h264");
    assert_int_equal(count_frames("gap.h264"), 50);
}

static void parts_join(void **state) {
    (void)state;
    make_source();
    must("for k in 1 2 3; do " ENCODE "in.mkv --part $k/3 -o part$k.mp4 || exit; done");
    must("frameweir join part?.mp4 -o joined.mp4");
    assert_int_equal(count_frames("joined.mp4"), 50);
    assert_true(psnr_of("joined.mp4") > 38);
}

/* The writer of the pipe stays, so the job is killed in the middle. */
static void killed_recording_plays(void **state) {
    (void)state;
    make_source();
    must("mkfifo frames; { " FFMPEG
         "-stream_loop 2 -i in.mkv -f yuv4mpegpipe -; exec sleep 60; } >frames & writer=$!; "
         "sh -c 'echo $$ >pid; exec \"$FWR_TEST_BUILD/frameweir\" run --device "
         "\"$FWR_TEST_DEVICE\" --codec h264_cuda frames -o killed.mp4' & "
         "for try in $(seq 600); do test \"$(grep -aos moof killed.mp4 | wc -l)\" -ge 8 && break; "
         "sleep 0.1; done; "
         "kill -9 $(cat pid) $writer; wait");
    assert_true(count_frames("killed.mp4") >= 80);
}

static void gpu_takes_it_by_default_and_x264_for_its_own_options(void **state) {
    (void)state;
    if (!test_on_cuda())
        test_skip("it needs a GPU");
    make_source();

    /* NVENC's H.264 stops at 4096 pixels. */
    assert_contains(must(RUN "in.mkv --filter scale=4160x64 -o wide.mp4 2>&1"),
                    "on the GPU with h264_cuda, as ");
    assert_contains(
        must(RUN "in.mkv --filter scale=4160x64 --codec-option crf=20 -o wide.mp4 2>&1"),
        "on the CPU with libx264");
}

static void memory_cap_changes_no_byte(void **state) {
    (void)state;
    if (!test_on_cuda())
        test_skip("the CPU device codes one GOP at a time");
    make_source();

    must(ENCODE "in.mkv --filter scale=7680x3840 -o free.h264 --stats free.json");
    must(ENCODE
         "in.mkv --filter scale=7680x3840 -o capped.h264 --stats capped.json --memory 2500M");
    assert_true(strtod(json_value("free.json", "memory.device_bytes"), NULL) > 2500.0 * (1 << 20));
    must("cmp free.h264 capped.h264");
    assert_contains(probe("free.h264", "stream=level"), "level=60");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_container_plays_with_the_right_tags),
        cmocka_unit_test(options_set_the_gop_the_quality_and_the_level),
        cmocka_unit_test(live_output_has_no_b_frames),
        cmocka_unit_test(raw_stream_repeats_a_frame_across_a_gap),
        cmocka_unit_test(parts_join),
        cmocka_unit_test(killed_recording_plays),
        cmocka_unit_test(gpu_takes_it_by_default_and_x264_for_its_own_options),
        cmocka_unit_test(memory_cap_changes_no_byte),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
