/* The script for GNU parallel, for real. That for Slurm needs root: see on-slurm beside this file.
 */
#include "cli/clips.h"
#include "cli/command.h"

#include <stdlib.h>
#include <string.h>

#define JOB "run 'in {}.y4m' --filter scale=640x480 --codec ffv1"
#define FRAME_HASHES "ffmpeg -v error -i '%s' -f framemd5 -"

/* Stands in for the command. It notes its GPU, and kills the first try at part 2 once its file has
 * begun. Cutting off a byte makes that part unfinished even if the kill came too late. */
static const char killer[] = "#!/bin/bash\n"
                             "[ $1 = join ] || echo \"$CUDA_VISIBLE_DEVICES\" >>gpus\n"
                             "[[ $* = *'--part 2/4'* && ! -e killed ]] || exec \"$REAL\" \"$@\"\n"
                             "\"$REAL\" \"$@\" &\n"
                             "until [ -s \"${!#}\" ] || ! kill -0 $!; do :; done\n"
                             "kill -KILL $!; wait $!\n"
                             "truncate -s -1 \"${!#}\"; cp \"${!#}\" killed; exit 137\n";

static void killed_part_is_done_again_and_the_job_resumes(void **state) {
    char *script = realpath("examples/cluster/parallel.sh", NULL);
    const char *line =
        test_text("export REAL=$(command -v frameweir) PATH=$PWD/bin:$PATH "
                  "PARALLEL_HOME=$PWD; '%s' 5,7 4 'my film.mkv' " JOB " --device cpu",
                  script);

    (void)state;
    free(script);
    test_need_program("parallel");
    clip_write("in {}.y4m", CLIP_NOISE, 64, 48, 60);
    must("mkdir bin && install '%s' bin/frameweir", test_write_text("killer", killer));

    assert_contains(must("%s", line), "2.mkv is unfinished, so it is done again");
    assert_string_equal(must("sort -u gpus; wc -l <gpus"), "5\n7\n5\n");
    assert_refused(1, "frameweir join killed -o no.mkv", "killed, part 2 of 4, is unfinished");
    must("frameweir " JOB " --device cpu -o single.mkv");
    assert_string_equal(must(FRAME_HASHES, "my film.mkv"), must(FRAME_HASHES, "single.mkv"));

    const char *again = must("rm 'my film.mkv' 'my film.mkv.parts/3.mkv'; %s", line);
    assert_contains(again, "wrote my film.mkv.parts/3.mkv");
    assert_contains(again, "1.mkv is part 1 of 4 already");
    assert_null(strstr(again, "wrote my film.mkv.parts/2.mkv"));
    assert_int_equal(count_frames("my film.mkv"), 60);
}

static void cut_input_gives_status_4_through_to_the_join(void **state) {
    char *script = realpath("examples/cluster/parallel.sh", NULL);
    const char *line =
        test_text("PARALLEL_HOME=$PWD '%s' 0 2 cut.mkv run half.mp4 --device cpu", script);

    (void)state;
    free(script);
    test_need_program("parallel");
    must("ffmpeg -v error -f lavfi -i testsrc2=s=64x48:r=30:d=2 -g 10 -pix_fmt yuv420p "
         "-movflags faststart whole.mp4 && head -c -1500 whole.mp4 >half.mp4");

    const test_result result = shell("%s", line);
    assert_int_equal(result.status, 4);
    assert_contains(result.output, "2.mkv was made from an input that is cut short or damaged");
    assert_null(strstr(result.output, "already"));
    assert_in_range(count_frames("cut.mkv"), 31, 59);

    assert_int_equal(shell("frameweir run half.mp4 --part 2/2 -o cut.mkv.parts/2.mkv").status, 4);
    assert_int_equal(shell("frameweir join cut.mkv.parts/*.mkv -o again.mkv").status, 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(killed_part_is_done_again_and_the_job_resumes),
        cmocka_unit_test(cut_input_gives_status_4_through_to_the_join),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
