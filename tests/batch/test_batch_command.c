/* `stitch` and `run` on a card, as its owner would type them. */
#include "base/arith.h"
#include "camera/footage.h"
#include "cli/clips.h"
#include "cli/command.h"
#include "support/clip_cache.h"
#include "telemetry/mp4.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define RUN "frameweir run $DEVICE "
#define STITCH "frameweir stitch $DEVICE --size 128x64 "
#define TAKE "VID_20270101_120000"

enum {
    SIDE = 320
};

static void insta360(const char *name, const char *video) {
    mp4_parts parts = {.video = video};

    if (!strstr(name, "_10_"))
        write_insta360(&parts.trailer, (insta360_options){.seconds = 0.1, .model = "Insta360 X3"});
    write_mp4(test_text("card/DCIM/Camera01/%s", name), &parts);
}

/* Two equidistant fisheyes side by side; the second is a degree off. `user` is their degrees. */
static bool dual_optics(const void *user, double x, double y, double ray[3]) {
    const bool second = x >= SIDE;
    const double right = 2 * (x - second * SIDE) / SIDE - 1, down = 2 * y / SIDE - 1;
    const double radius = hypot(right, down);
    const double angle = radius * *(const double *)user * M_PI / 360;

    ray[0] = sin(angle) * right / radius;
    ray[1] = sin(angle) * down / radius;
    ray[2] = cos(angle);
    turn_ray(ray, 1, second ? 181 : 0);
    return radius < 1;
}

static double elsewhere(const double ray[3]) {
    return textured((const double[]){ray[1] + 3, ray[2], ray[0]});
}

static void write_dual(const char *name, scene *shown, double fov) {
    footage_write(name, (footage){2 * SIDE, SIDE, shown, dual_optics, &fov});
}

static int make_card(void **state) {
    (void)state;
    must("mkdir -p card/DCIM/Camera01 card/DCIM/100GOPRO");
    insta360(TAKE "_00_001.insv", coloured_video(0, "64x64", 3, 1));
    insta360(TAKE "_10_001.insv", coloured_video(1, "64x64", 3, 1));
    write_dual("dual.y4m", textured, 195);
    must("cd card/DCIM/100GOPRO && cp '%s' GS010001.360 && cp '%s' GS020001.360 && "
         "echo x | tee GS010001.LRV GS010001.THM ._GS010001.360 && "
         "ffmpeg -v error -i ../../../dual.y4m -q:v 2 360_0001.JPG",
         coloured_video(0, "320x96", 2, 2), coloured_video(1, "320x96", 3, 2));
    clip_write("noise.y4m", CLIP_NOISE, 64, 48, 25);
    return 0;
}

static int count_of(const char *text, const char *part) {
    int count = 0;

    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static const char *expect(int status, const char *line) {
    const test_result result = shell("%s", line);

    if (result.status != status)
        fail_msg("%s\n%s\nends in status %d, not %d", line, result.output, result.status, status);
    return result.output;
}

static void manual_does_what_it_says(void **state) {
    char *page = realpath(test_built("tests/batch/page"), NULL);
    const char *both = "GS010001.mp4 " TAKE "_00_001.mp4\n";

    (void)state;
    assert_int_equal(count_of(must("sh -e '%s/card.sh'", page), " 0 skipped as done, 0 failed"), 3);
    assert_string_equal(must("ls spheres | xargs"), both);
    assert_string_equal(must("ls previews | xargs"), both);
    assert_contains(must("frameweir info photos/360_0001.jpg"), "640x320");
    assert_int_equal(count_frames("previews/GS010001.mp4"), 5);
    assert_int_equal(count_of(must("sh -e '%s/card.sh'", page), ": 0 written"), 3);

    must("sh -e '%s/fields.sh' && ls frames/" TAKE "_00_001/0003.jpg", page);
    assert_string_equal(json_value("all/card/DCIM/100GOPRO/GS010001.json", "frames.delivered"),
                        "5");

    must("for k in 1 2 3; do SLURM_ARRAY_TASK_ID=$k SLURM_ARRAY_TASK_COUNT=3 sh '%s/card.sbatch' "
         "2>>tasks || exit; done",
         page);
    assert_int_equal(count_of(must("cat tasks"), ": 1 written"), 2);
    must(
        "'%s/batch_page' && diff -x .frameweir spheres from-c && diff -x .frameweir spheres shared",
        page);
    free(page);
}

static void gopro_chapters_are_found_in_a_batch_and_from_one_file(void **state) {
    (void)state;
    must("mkdir -p f/100GFRNT f/100GBACK && cd f && cp '%s' 100GFRNT/GPFR0007.MP4 && "
         "cp '%s' 100GFRNT/GF010007.MP4 && cp 100GFRNT/GF010007.MP4 100GBACK/GPBK0007.MP4 && "
         "cp 100GFRNT/GPFR0007.MP4 100GBACK/GB010007.MP4",
         coloured_video(0, "68x64", 2, 1), coloured_video(1, "68x64", 2, 1));
    assert_contains(must(STITCH "--align off f/100GBACK/GPBK0007.MP4 -o fusion.y4m"),
                    "100GFRNT/GF010007.MP4");
    assert_int_equal(count_frames("fusion.y4m"), 4);
    must(STITCH "--align off f -o '{name}.y4m' && cmp fusion.y4m GPFR0007.y4m");

    must("cd card/DCIM/100GOPRO && " STITCH "GS010001.360 -o ../../../found.y4m && " STITCH
         "GS010001.360 --then GS020001.360 -o - | cmp - ../../../found.y4m");
    must(RUN "f -o 'lens/{name}.y4m' && " RUN "f/100GFRNT/GPFR0007.MP4 --then "
             "f/100GFRNT/GF010007.MP4 -o - | cmp - lens/GPFR0007.y4m && ls lens/GPBK0007.y4m");
}

static void camera_is_calibrated_once_and_another_is_told_from_it(void **state) {
    static const int size[2] = {2 * SIDE, SIDE};

    (void)state;
    must("mkdir lenses && cp dual.y4m lenses/1.y4m && cp dual.y4m lenses/3.y4m");
    write_dual("lenses/2.y4m", elsewhere, 195);
    assert_int_equal(
        count_of(must(STITCH "--dual-fisheye 195 lenses --jobs 3 -o 'once/{name}.y4m'"),
                 "aligned the lenses"),
        1);
    must(STITCH "--dual-fisheye 195 dual.y4m -o - | cmp - once/3.y4m");

    write_dual("lenses/4.y4m", textured, 203);
    footage_write("lenses/5.y4m", (footage){2 * SIDE, SIDE, textured, equirect_optics, size});
    const char *said = must("frameweir stitch $DEVICE --size 512x256 lenses -o 'own/{name}.y4m'");
    assert_int_equal(count_of(said, "aligned the lenses"), 2);
    assert_contains(said, "5.y4m: a finished equirectangular sphere");
    assert_true(footage_error("own/2.y4m", elsewhere, 0, 0, 0).rms < 3);
    assert_true(footage_error("own/4.y4m", textured, 0, 0, 0).rms < 3);
}

static void bad_files_are_listed_and_the_status_tells(void **state) {
    const char *line = RUN "mixed -o 'fine/{name}.mkv'";

    (void)state;
    must("mkdir mixed && cd mixed && echo junk >a.MP4 && ln -s gone b.mov && mkfifo c.mp4 && "
         "head -c -100 ../noise.y4m >d.y4m && cp ../noise.y4m e.y4m");

    const char *said = expect(1, line);
    assert_int_equal(count_of(said, "frameweir: failed: "), 3);
    assert_contains(strstr(said, "failed: "), "mixed/a.MP4");
    assert_contains(said, "failed: cannot open mixed/b.mov");
    assert_contains(said, "failed: mixed/c.mp4 is a pipe");
    assert_contains(said, "2 written, 0 skipped as done, 3 failed, 1 from a damaged input");
    assert_string_equal(must("ls fine | xargs"), "d.mkv e.mkv\n");

    must("rm mixed/[abc].*");
    assert_contains(expect(4, line), "cut short or damaged: mixed/d.y4m");
    assert_contains(expect(2, RUN "mixed --filter blur -o 'no/{name}.mkv'"), "no filter 'blur'");
    assert_refused(2, RUN "mixed -o '{name}.mkv' --stats s.json", "put {name} in s.json");
    assert_refused(2, RUN "mixed/d.y4m --then mixed/e.y4m -o '{name}.mkv'", "leave out --then");
    assert_refused(1, RUN "mixed -o one.mkv", "put {name} in the output");
    assert_refused(2, RUN "noise.y4m --jobs 2 -o a.mkv", "--jobs is for a batch");
    assert_refused(1, RUN "mixed -o 'noise.y4m/{name}.mkv'", "cannot create the folder noise.y4m");
}

static void awkward_names_stay_names(void **state) {
    (void)state;
    must("mkdir odd && for n in '5%%d' '{name}{ext}' '--x' \"$(printf 'a\\nb\\033[2J')\"; do "
         "cp noise.y4m \"odd/$n.Y4M\"; done");

    const char *said = must("mkdir o && cd o && " RUN "../odd --duration 0.08 -o '{name}.y4m' -o "
                            "'{name}_%%d.png' && ls -- '5%%d.y4m' '5%%d_2.png' '{name}{ext}.y4m' "
                            "--x_2.png >/dev/null");
    assert_contains(said, "wrote a?b?[2J.y4m");
    assert_int_equal(count_of(said, "\n"), count_of(said, "frameweir: "));
    assert_contains(expect(1, RUN "odd -o 'o/{name}.png'"), "the % in o/5%d.png would stand for");
}

static void cut_outputs_are_done_again_and_edited_ones_kept(void **state) {
    static const char *const formats[] = {"mp4", "mkv", "jpg", "png"};

    (void)state;
    for (int i = 0; i < FWR_COUNT(formats); i++) {
        const char *line = test_text(RUN "noise.y4m -o 'cut/{name}.%s'", formats[i]);
        const char *file = test_text("cut/noise.%s", formats[i]);

        must("%s && cp %s whole && truncate -s -9 %s", line, file, file);
        assert_contains(must("%s && wc -c <whole >size && wc -c <%s | cmp - size", line, file),
                        ": 1 written");
        must(RUN "noise.y4m --filter scale=16x16 --overwrite -o %s && cp %s edited", file, file);
        assert_contains(must("%s && cmp edited %s", line, file),
                        "has changed since it was written");
    }
}

#define TWO_OUTPUTS RUN "../two --jobs 1 -o '{name}.mkv' -o '{name}_%%d.png'"

/* The last still of the first recording is a pipe that nobody reads, so that cannot end. Returns
 * what the batch had said when it ended, and then checks that the same command completes it. */
static const char *interrupt_and_resume(const char *folder, const char *signal, int status) {
    const char *said = expect(
        status,
        test_text(
            "mkdir %s && cd %s && mkfifo 1_25.png && { " TWO_OUTPUTS " 2>log & "
            "until [ -s 1_24.png ]; do sleep 0.02; done; %s; wait $!; s=$?; cat log; exit $s; }",
            folder, folder, signal));

    must("cd %s && test ! -e 2.mkv && rm 1_25.png && " TWO_OUTPUTS " && ls 1_25.png 2_25.png",
         folder);
    assert_int_equal(count_frames(test_text("%s/1.mkv", folder)), 25);
    return said;
}

static void killed_or_stopped_batch_goes_on_where_it_was(void **state) {
    (void)state;
    must("mkdir two && cp noise.y4m two/1.y4m && cp noise.y4m two/2.y4m");
    interrupt_and_resume("killed", "kill -KILL $!", 137);
    assert_contains(
        interrupt_and_resume("stopped",
                             "kill -INT $!; until grep -q closing log; do sleep 0.02; done; "
                             "kill -INT $!",
                             130),
        "stopped at once; run the same command again");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(manual_does_what_it_says),
        cmocka_unit_test(gopro_chapters_are_found_in_a_batch_and_from_one_file),
        cmocka_unit_test(camera_is_calibrated_once_and_another_is_told_from_it),
        cmocka_unit_test(bad_files_are_listed_and_the_status_tells),
        cmocka_unit_test(awkward_names_stay_names),
        cmocka_unit_test(cut_outputs_are_done_again_and_edited_ones_kept),
        cmocka_unit_test(killed_or_stopped_batch_goes_on_where_it_was),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_card, NULL);
}
