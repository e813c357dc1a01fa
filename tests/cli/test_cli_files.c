/* Files that are missing, broken or in the way: a message, and nothing written or lost. */
#include "cli/clips.h"
#include "cli/command.h"

#include <unistd.h>

#define STITCH "frameweir stitch $DEVICE "
#define RUN "frameweir run $DEVICE "

static int make_inputs(void **state) {
    (void)state;
    clip_write("front.y4m", CLIP_FRONT_LENS, 64, 64, 2);
    clip_write("back.y4m", CLIP_BACK_LENS, 64, 64, 2);
    clip_write("wide.y4m", CLIP_NOISE, 96, 64, 2);
    must("printf 'p f2 w128 h64 v360\\ni w64 h64 f2 v200 n\"front.y4m\"\\n"
         "i w64 h64 f2 v=0 y180 n\"back.y4m\"\\n' >rig.pto && echo old >old.mp4 && "
         "echo old >old.json && echo words >text.mp4 && touch empty.mp4 && mkdir frames");
    return 0;
}

static void missing_input_is_named(void **state) {
    (void)state;
    assert_refused(1, STITCH "--rig rig.pto front.y4m gone.mp4 -o out.mp4", "gone.mp4",
                   "No such file", "check its name");
    assert_refused(1, STITCH "--rig gone.pto -o out.mp4", "gone.pto", "No such file");
    assert_refused(1, RUN "front.y4m --filter kernel=gone.cu -o out.mp4", "gone.cu");
    assert_refused(1, RUN "gone%03d.png -o out.mp4", "gone%03d.png");
    assert_refused(1, "frameweir info gone.mp4", "gone.mp4");

    must("sed s/back.y4m/gone.y4m/ rig.pto >stale.pto; sed 's/n\".*//' rig.pto >bare.pto");
    assert_refused(1, STITCH "--rig stale.pto -o out.mp4", "stale.pto, line 3", "gone.y4m",
                   "put that file beside the rig");
    assert_refused(2, STITCH "--rig bare.pto -o out.mp4", "bare.pto, line 2", "names no file");
}

static void unreadable_input_is_named(void **state) {
    (void)state;
    assert_refused(1, STITCH "--rig rig.pto front.y4m text.mp4 -o out.mp4", "text.mp4");
    assert_refused(1, STITCH "--dual-fisheye 200 empty.mp4 -o out.mp4 --stats s.json", "empty.mp4");
    assert_refused(1, RUN "frames -o out.mp4", "frames");

    /* Root reads everything. */
    must("cp front.y4m locked.y4m && chmod 0 locked.y4m");
    if (geteuid() != 0)
        assert_refused(1, RUN "locked.y4m -o out.mp4", "locked.y4m", "Permission denied");
}

static void broken_rig_is_named_with_its_line(void **state) {
    (void)state;
    must("sed s/y180/y179,5/ rig.pto >comma.pto");
    assert_refused(1, STITCH "--rig comma.pto -o out.mp4", "comma.pto, line 3", "decimal point");
    assert_refused(1, "frameweir info comma.pto", "comma.pto, line 3");
    assert_refused(1, STITCH "--rig text.mp4 -o out.mp4", "text.mp4 has no image", ".pto");
}

static void input_of_another_aspect_ratio_is_named_with_the_rig(void **state) {
    (void)state;
    assert_refused(1, STITCH "--rig rig.pto front.y4m wide.y4m -o out.mp4",
                   "wide.y4m is 96x64, but image 2 of rig.pto (line 3) is 64x64; use a rig of the "
                   "same shape");
    assert_refused(1, STITCH "--dual-fisheye 200 wide.y4m -o out.mp4", "wide.y4m: 96x64",
                   "two squares");
    assert_refused(1, STITCH "--dual-fisheye 200 front.y4m wide.y4m -o out.mp4", "front.y4m",
                   "wide.y4m", "96x64");
}

static void wrong_number_of_inputs_is_told_the_right_one(void **state) {
    (void)state;
    assert_refused(2, STITCH "--rig rig.pto front.y4m -o out.mp4",
                   "rig.pto has 2 lenses, but got 1 input; give 2");
    assert_refused(2, STITCH "--rig rig.pto front.y4m back.y4m wide.y4m -o out.mp4", "got 3");
}

static void existing_file_is_kept_without_overwrite(void **state) {
    (void)state;
    assert_refused(1, STITCH "--rig rig.pto -o old.mp4", "old.mp4 already exists", "--overwrite");
    assert_refused(1, STITCH "--rig rig.pto -o out.mp4 --stats old.json",
                   "old.json already exists");
    assert_refused(1, STITCH "--rig rig.pto -o out.mp4 --trace old.json",
                   "old.json already exists");

    must("echo old >still1.png");
    assert_refused(1, RUN "front.y4m -o still%d.png", "still1.png", "overwrite");
}

static void overwrite_replaces_the_output_and_the_reports(void **state) {
    (void)state;
    must("echo old | tee a.mp4 a.json b.json && " STITCH
         "--rig rig.pto -o a.mp4 --stats a.json --trace b.json --overwrite");
    assert_int_equal(count_frames("a.mp4"), 2);
    assert_string_equal(json_value("a.json", "frames.delivered"), "2");
    assert_contains(json_value("b.json", "traceEvents"), "stitch");

    must("echo old >report.txt && " STITCH "--rig rig.pto -o a.mp4 --stats report.txt --overwrite");
    assert_string_equal(json_value("report.txt", "frames.delivered"), "2");
}

static void input_is_never_overwritten(void **state) {
    (void)state;
    must("ln -s back.y4m soft.y4m && ln back.y4m hard.y4m && mkdir shots && " RUN
         "front.y4m -o shots/%%d.png");
    assert_refused(2, STITCH "--rig rig.pto --overwrite -o back.y4m", "back.y4m is an input");
    assert_refused(2, STITCH "--rig rig.pto --overwrite -o soft.y4m", "soft.y4m is an input");
    assert_refused(2, STITCH "--rig rig.pto --overwrite -o hard.y4m", "hard.y4m is an input");
    assert_refused(2, STITCH "--rig rig.pto --overwrite -o out.mp4 --stats rig.pto", "an input");
    assert_refused(2, STITCH "--rig rig.pto --overwrite -o out.mp4 --trace ./back.y4m", "an input");
    assert_refused(2, RUN "- --overwrite -o back.y4m <back.y4m", "back.y4m is an input");
    assert_refused(2, RUN "shots --overwrite -o out.mp4 --stats shots/2.png", "never overwritten");
    assert_refused(2, RUN "shots --overwrite -o shots/%d.png", "input");
    assert_refused(2, RUN "shots/%d.png --overwrite -o shots/2.png", "input");
}

static void failed_start_leaves_no_file_and_keeps_the_old_one(void **state) {
    (void)state;
    assert_refused(1, STITCH "--rig rig.pto -o gone/out.mp4", "gone/ does not exist");
    assert_refused(1, STITCH "--rig rig.pto -o out.mp4 --stats gone/s.json", "gone/s.json");
    assert_refused(1, STITCH "--rig rig.pto -o frames", "frames is a folder");
    assert_refused(2, STITCH "--rig rig.pto -o out.unknown", "out.unknown");
    assert_refused(2, STITCH "--rig rig.pto -o old.mp4 --overwrite --codec h2655", "h2655");
    assert_refused(2, STITCH "--rig rig.pto -o out.mp4 --codec-option nonsense=1", "nonsense");
    assert_refused(2, RUN "wide.y4m --filter crop=64:64:40:0 -o out.mp4", "96x64");
    assert_refused(1, STITCH "--rig rig.pto -o old.mp4 --overwrite --memory 4K --trace t.json",
                   "need");
    assert_refused(1, RUN "front.y4m --start 100 -o out.mp4", "front.y4m");
}

static void absent_gpu_is_an_error_and_not_the_cpu(void **state) {
    (void)state;
    assert_refused(1, "CUDA_VISIBLE_DEVICES= frameweir run front.y4m --device cuda -o out.mp4",
                   "--device cpu");
    assert_refused(1, "frameweir run front.y4m --device cuda:99 -o out.mp4", "frameweir info");
}

static void file_that_an_input_only_names_is_never_overwritten(void **state) {
    (void)state;
    must("mkdir list && cd list && " RUN "../wide.y4m -o 'a b.ts' && cp 'a b.ts' c.ts && "
         "printf 'ffconcat version 1.0\\r\\nfile \"c\".ts\\r\\n' | tr '\"' '\\047' >all.txt && "
         "printf '#EXTM3U\\n#EXT-X-TARGETDURATION:1\\n#EXTINF:1,\\na b.ts\\n#EXT-X-ENDLIST\\n' "
         ">low.m3u8 && printf '#EXTM3U\\n#EXT-X-STREAM-INF:BANDWIDTH=1\\nlow.m3u8\\n' >top.m3u8");
    assert_refused(2, RUN "list/all.txt -o list/c.ts --overwrite", "never overwritten");
    assert_refused(2, RUN "list/all.txt -o out.mp4 --stats list/c.ts --overwrite",
                   "never overwritten");
    assert_refused(2, RUN "list/all.txt -o out.mp4 --trace list/c.ts --overwrite",
                   "never overwritten");
    assert_refused(2, RUN "--live \"file://$PWD/wide.y4m\" -o wide.y4m --overwrite",
                   "never overwritten");

    test_need_ffmpeg("demuxer", "hls");
    assert_refused(2, RUN "list/top.m3u8 -o 'list/a b.ts' --overwrite", "never overwritten");
    must(RUN "list/top.m3u8 -o list/c.ts --overwrite");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(missing_input_is_named),
        cmocka_unit_test(unreadable_input_is_named),
        cmocka_unit_test(broken_rig_is_named_with_its_line),
        cmocka_unit_test(input_of_another_aspect_ratio_is_named_with_the_rig),
        cmocka_unit_test(wrong_number_of_inputs_is_told_the_right_one),
        cmocka_unit_test(existing_file_is_kept_without_overwrite),
        cmocka_unit_test(overwrite_replaces_the_output_and_the_reports),
        cmocka_unit_test(input_is_never_overwritten),
        cmocka_unit_test(failed_start_leaves_no_file_and_keeps_the_old_one),
        cmocka_unit_test(absent_gpu_is_an_error_and_not_the_cpu),
        cmocka_unit_test(file_that_an_input_only_names_is_never_overwritten),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_inputs, NULL);
}
