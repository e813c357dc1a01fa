/* Which files count as parts of a job, for joining and for resuming. */
#include "cli/clips.h"
#include "cli/command.h"

#include <string.h>

#define STITCH "frameweir stitch --device cpu --size 64x32 --blend feather "
#define JOB STITCH "--rig rig.pto in.y4m "
#define JOIN "frameweir join -o out.mp4 "

static int make_parts(void **state) {
    (void)state;
    clip_write("in.y4m", CLIP_BOTH_LENSES, 64, 32, 12);
    clip_write("other.y4m", CLIP_NOISE, 64, 32, 12);
    must("printf 'p f2 w64 h32 v360\\ni f2 w64 h32 v200 y0 S0,32,0,32 d-16 n\"in.y4m\"\\n"
         "i f2 w64 h32 v200 y180 S32,64,0,32 d16 n\"in.y4m\"\\n' >rig.pto; "
         "for k in 1 2 3; do " JOB "--part $k/3 -o $k.mp4 || exit; done");
    return 0;
}

static void missing_duplicate_and_ordinary_files_are_named(void **state) {
    (void)state;
    assert_refused(1, JOIN "1.mp4 3.mp4", "part 2 of 3 is missing; make it with --part 2/3");
    assert_refused(1, JOIN "1.mp4", "parts 2 to 3 of 3 are missing");
    assert_refused(1, JOIN "1.mp4 gone.mp4 3.mp4", "gone.mp4: No such file", "part 2 of 3");
    assert_refused(1, JOIN "1.mp4 2.mp4 3.mp4 ./2.mp4", "2.mp4 and ./2.mp4 are both part 2");
    assert_refused(1, JOIN "1.mp4 2.mp4 3.mp4 in.y4m .", "in.y4m is no part", ". is no part");
    assert_refused(2, JOIN, "there is no part");
}

static void part_of_another_job_is_named_with_the_difference(void **state) {
    static const char *const cases[][2] = {
        {STITCH "--rig rig.pto other.y4m --part 1/3", "other inputs"},
        {JOB "--yaw 1 --part 1/3", "other options"},
        {JOB "--start 0.04 --part 1/3", "other options"},
        {JOB "--codec-option qp=30 --part 1/3", "other options"},
        {JOB "--format mov --part 1/3", "another format"},
        {JOB "--part 1/4", "another number of parts"},
        {"sed s/y180/y180.1/ rig.pto >moved.pto; " STITCH "--rig moved.pto --part 1/3",
         "another rig"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        must("%s -o foreign.mp4 --overwrite", cases[i][0]);
        assert_refused(1, JOIN "foreign.mp4 2.mp4 3.mp4", "foreign.mp4, part 1 of",
                       "is of another job than 2.mp4", cases[i][1]);
        assert_refused(1, JOB "--part 1/3 -o foreign.mp4", "foreign.mp4 is part 1 of",
                       "--overwrite");
    }
}

static void part_of_another_encoder_is_named_with_the_remedy(void **state) {
    (void)state;
    must("LC_ALL=C sed 's/\"encoder\":\"libx264\"/\"encoder\":\"another\"/' 2.mp4 >gpu.mp4");
    assert_refused(1, JOIN "1.mp4 gpu.mp4 3.mp4", "gpu.mp4 was encoded by another",
                   "--codec libx264");
}

static void same_job_under_other_paths_is_accepted(void **state) {
    (void)state;
    must("mkdir far && cp in.y4m 'far/ü a:b%%.y4m' && sed 's/in.y4m/x.jpg/; s/$/\\r/' rig.pto "
         ">far/r.pto && cd far && frameweir stitch --blend=feather --codec libx264 --part 2/3 "
         "--codec-option threads=1 --memory 1G --rig \"$PWD/r.pto\" --size 64x32 --device cpu "
         "'ü a:b%%.y4m' -o 'p:%%d 日.mp4' && frameweir join ../3.mp4 p:* ../1.mp4 -o 'a:b%%d.mp4'");
    assert_int_equal(count_frames("far/a:b%d.mp4"), 12);

    /* The rig of a filter counts by its content. */
    must("cp rig.pto far/same.pto; frameweir run in.y4m --filter stitch=rig.pto:yaw=5 --part 1/2 "
         "-o f1.mkv; frameweir run in.y4m --filter stitch=far/same.pto:yaw=5 --part 2/2 -o f2.mkv; "
         "frameweir join f1.mkv f2.mkv -o f.mkv && sed -i s/y180/y170/ far/same.pto");
    assert_refused(1,
                   "frameweir run in.y4m --filter stitch=far/same.pto:yaw=5 --part 2/2 -o f2.mkv",
                   "made with other options");
}

static void finished_part_is_not_done_again(void **state) {
    (void)state;
    assert_refused(0, JOB "--part 2/3 -o 2.mp4", "2.mp4 is part 2 of 3 already");
    assert_refused(0, JOB "--part 2/3 -o 2.mp4 --overwrite", "already");
    assert_refused(1, JOB "--part 1/3 -o 2.mp4", "2.mp4 is part 2 of 3;");
}

static void unfinished_part_is_refused_and_done_again(void **state) {
    static const char *const cuts[] = {"head -c -1 2.mp4", "head -c 1500 2.mp4", "true"};

    (void)state;
    for (int i = 0; i < 3; i++) {
        must("%s >cut.mp4", cuts[i]);
        assert_refused(1, JOIN "1.mp4 cut.mp4 3.mp4", "cut.mp4", "unfinished");
        assert_contains(must(JOB "--part 2/3 -o cut.mp4 --stats cut.json"), "done again");
        must("cmp cut.mp4 2.mp4");
    }
}

static void nothing_else_is_replaced(void **state) {
    (void)state;
    must("echo mine >mine.mp4; head -c 1500 2.mp4 >busy.mp4");
    assert_refused(1, JOB "--part 1/3 -o mine.mp4", "already exists");
    assert_refused(1, JOB "--part 1/3 -o busy.mp4", "is part 2 of 3");
    assert_refused(1, "flock busy.mp4 " JOB "--part 2/3 -o busy.mp4", "another process");
    assert_refused(1, "frameweir join ?.mp4 -o mine.mp4", "already exists");
    assert_refused(2, "frameweir join ?.mp4 -o ./3.mp4 --overwrite", "one of the parts");
    assert_refused(2, "frameweir join ?.mp4 -o out.y4m", "cannot hold");
    assert_refused(2, "frameweir join ?.mp4 -o out.webm", "cannot hold");
}

static void damaged_part_leaves_no_result(void **state) {
    (void)state;
    must("{ head -c 300 3.mp4; tail -c +601 3.mp4; } >holed.mp4");
    assert_refused(1, JOIN "1.mp4 2.mp4 holed.mp4", "holed.mp4 is damaged");
}

static void what_cannot_be_a_part_is_refused_at_once(void **state) {
    (void)state;
    assert_refused(2, JOB "--part 0/3 -o p.mp4", "from 1/N to N/N");
    assert_refused(2, JOB "--part 4/3 -o p.mp4", "from 1/N to N/N");
    assert_refused(2, JOB "--part 1/13 -o p.mp4", "12 frames", "too few for 13 parts");
    assert_refused(2, JOB "--part 1/3 -o p.mp4 -o q.mp4", "one -o");
    assert_refused(2, JOB "--part 1/3 -o p.mp4 --drop oldest", "every frame");
    assert_refused(2, JOB "--part 1/3 -o p.mp4 --live", "--live");
    assert_refused(2, JOB "--part 1/3 -o p.avi", ".mp4, .mov, .mkv or .webm");
    assert_refused(2, JOB "--part 1/3 --format mkv -o - >/dev/null", "ordinary file");
    assert_true(shell("cat in.y4m | frameweir run - --part 1/2 -o p.mp4").status != 0);
}

static void part_that_fails_before_its_first_frame_can_be_retried(void **state) {
    static const char line[] = "frameweir run stills --part 2/2 -o late.mkv --stats late.json";

    (void)state;
    must("mkdir stills && frameweir run in.y4m -o stills/%%d.png && mv stills/7.png . && "
         "touch stills/7.png");
    assert_refused(1, line, "7.png is empty");
    must("mv 7.png stills && %s", line);
    assert_string_equal(json_value("late.json", "frames.delivered"), "6");
}

/* Neither the third of 200 stills nor the last is among the 64 that every part samples. */
static void part_depends_on_the_bytes_of_its_own_stills_only(void **state) {
    static const char line[] = "frameweir run --device cpu many --codec ffv1 --part 1/2 -o own.mkv";

    (void)state;
    must("mkdir many; for i in $(seq 200); do printf 'P5 2 2 255 aaaa' >many/$i.pgm; done; %s",
         line);
    assert_contains(must("printf 'P5 2 2 255 bbbb' >many/200.pgm; %s", line), "already");
    must("printf 'P5 2 2 255 bbbb' >many/3.pgm");
    assert_refused(1, line, "other inputs");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(missing_duplicate_and_ordinary_files_are_named),
        cmocka_unit_test(part_of_another_job_is_named_with_the_difference),
        cmocka_unit_test(part_of_another_encoder_is_named_with_the_remedy),
        cmocka_unit_test(same_job_under_other_paths_is_accepted),
        cmocka_unit_test(finished_part_is_not_done_again),
        cmocka_unit_test(unfinished_part_is_refused_and_done_again),
        cmocka_unit_test(nothing_else_is_replaced),
        cmocka_unit_test(damaged_part_leaves_no_result),
        cmocka_unit_test(what_cannot_be_a_part_is_refused_at_once),
        cmocka_unit_test(part_that_fails_before_its_first_frame_can_be_retried),
        cmocka_unit_test(part_depends_on_the_bytes_of_its_own_stills_only),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_parts, NULL);
}
