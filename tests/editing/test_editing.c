/* Keyframes and views through the command, and the manual's pages on them. */
#include "base/arith.h"
#include "cli/clips.h"
#include "cli/command.h"
#include "motion/handheld.h"
#include "motion/quaternion.h"
#include "pipeline/build/builder.h"

#include <jansson.h>

#include <string.h>

#define STITCH "frameweir stitch $DEVICE --dual-fisheye 200 --align off "
#define PLAIN STITCH "--overwrite --blend feather --exposure off "
#define FLAT "--projection rectilinear --size 96x54 "

static int make_inputs(void **state) {
    (void)state;
    clip_write("dual.y4m", CLIP_BOTH_LENSES, 256, 128, 11);
    handheld_write("shaky.y4m", &(handheld){.shake = 3}, 256, 6);
    test_write_text("pan.csv", "time,yaw,pitch,roll,fov\n0,160,0,0,100\n0.4,-120,-40,20,50\n");
    return 0;
}

static void frame_has_the_view_of_its_time_in_the_recording(void **state) {
    static const char *const cases[][2] = {{"0", "--yaw 165 --fov 100"},
                                           {"0.2", "--yaw 205 --pitch -20 --roll 10 --fov 75"},
                                           {"0.4", "--yaw 245 --pitch -40 --roll 20 --fov 50"}};
    (void)state;

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        must(PLAIN
             "dual.y4m --keyframes pan.csv --yaw 5 --size 96x54 --start %s --duration 0.04 -o "
             "moved.y4m && " PLAIN FLAT "dual.y4m %s --duration 0.04 -o fixed.y4m",
             cases[i][0], cases[i][1]);
        assert_true(clip_largest_difference("moved.y4m", "fixed.y4m") <= 2);
    }

    must("cat dual.y4m | " PLAIN
         "- --keyframes pan.csv --yaw 5 --size 96x54 --start 0.4 -o piped.y4m");
    assert_int_equal(clip_largest_difference("piped.y4m", "moved.y4m"), 0);
}

static void keyframes_turn_a_finished_sphere(void **state) {
    (void)state;
    must(PLAIN "dual.y4m -o sphere.y4m");
    assert_contains(
        must("frameweir stitch $DEVICE --camera equirect sphere.y4m --keyframes pan.csv "
             "--projection equirect --start 0.2 -o turned.y4m"),
        "ignoring the column fov");
    assert_true(clip_psnr_to_scene("turned.y4m", 200, -20, 10) > 45);
}

static void keyframes_count_from_the_stabilised_view(void **state) {
    (void)state;
    test_write_text("late.csv", "time,yaw,pitch\n0:01:30,70,-25\n");
    assert_contains(must(PLAIN FLAT "shaky.y4m --stabilize lock --keyframes late.csv -o keyed.y4m"),
                    "line 2: its time is 90 s, but the recording ends");
    must(PLAIN FLAT "shaky.y4m --stabilize lock --yaw 70 --pitch -25 -o steady.y4m && " PLAIN FLAT
                    "shaky.y4m --keyframes late.csv -o unsteady.y4m");
    assert_true(clip_largest_difference("keyed.y4m", "steady.y4m") <= 1);
    assert_true(clip_largest_difference("keyed.y4m", "unsteady.y4m") > 20);
}

static void parts_agree_by_the_content_of_their_keyframes(void **state) {
    (void)state;
    must("frameweir run $DEVICE dual.y4m --codec ffv1 -o dual.mkv && cp pan.csv copy.csv && "
         "sed s/160/150/ pan.csv >other.csv && job() { " PLAIN FLAT
         "dual.mkv --nadir blur:60 --codec ffv1 --keyframes \"$@\"; } && job pan.csv -o whole.mkv "
         "&& "
         "job pan.csv --part 1/2 -o 1.mkv && job copy.csv --part 2/2 -o 2.mkv && "
         "job other.csv --part 2/2 -o other.mkv && frameweir join 1.mkv 2.mkv -o joined.mkv");
    assert_true(isinf(psnr_between("joined.mkv", "whole.mkv")));
    assert_refused(1, "frameweir join 1.mkv other.mkv -o mixed.mkv", "other.mkv");
    assert_refused(2, PLAIN "dual.y4m --keyframes pan.csv --format mp4 -o pan.csv", "is an input");
}

static double number_at(const json_t *camera, const char *key, size_t index) {
    return json_number_value(json_array_get(json_object_get(camera, key), index));
}

/* Projects the scene through a camera as COLMAP defines it, with y down. */
static double error_of_view(const char *folder, const json_t *camera) {
    const char *prefix = json_string_value(json_object_get(camera, "image_prefix"));
    const clip_picture view = clip_read(test_text("%s/%sv.y4m", folder, prefix));
    const char *key = "cam_from_rig_rotation";
    const fwr_quat to_camera =
        json_is_true(json_object_get(camera, "ref_sensor"))
            ? FWR_NO_ROTATION
            : (fwr_quat){number_at(camera, key, 0),
                         {number_at(camera, key, 1), number_at(camera, key, 2),
                          number_at(camera, key, 3)}};
    double sum = 0;

    key = "camera_params";
    for (int y = 0; y < view.height; y++) {
        for (int x = 0; x < view.width; x++) {
            const fwr_vec ray = fwr_quat_rotate(
                fwr_quat_inverse(to_camera),
                fwr_vec_unit((fwr_vec){
                    (x + 0.5 - number_at(camera, key, 2)) / number_at(camera, key, 0),
                    (y + 0.5 - number_at(camera, key, 3)) / number_at(camera, key, 1), 1}));

            sum += pow(view.luma[y * view.width + x] - clip_scene_luma(ray.x, -ray.y, ray.z), 2);
        }
    }
    return sqrt(sum / (view.width * view.height));
}

static void each_view_is_what_its_camera_in_the_rig_file_sees(void **state) {
    static const struct {
        const char *options;
        size_t count;
    } cases[] = {{"cube", 6}, {"3 --fov 120 --size 80x48", 3}, {"13 --size 64x64", 13}};
    (void)state;

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        const char *folder = test_text("new/%d", i);

        must(STITCH "dual.y4m --duration 0.04 --views %s -o %s/v.y4m", cases[i].options, folder);

        json_t *rigs =
            json_load_file(test_scratch(test_text("%s/rig_config.json", folder)), 0, NULL);
        const json_t *cameras = json_object_get(json_array_get(rigs, 0), "cameras");
        assert_int_equal(json_array_size(cameras), cases[i].count);
        for (size_t k = 0; k < cases[i].count; k++) {
            const double error = error_of_view(folder, json_array_get(cameras, k));

            if (!(error < 0.8))
                fail_msg("view %zu of %s is %.2f levels off", k, cases[i].options, error);
        }
        json_decref(rigs);
    }
}

static void views_share_one_decoder_stitcher_and_scaler(void **state) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *ports[4], *outputs[4];
    fwr_view views[4];
    fwr_camera *camera;
    (void)state;

    assert_ok(fwr_camera_open(
        fwr_camera_params(.inputs = (const char *[]){test_scratch("shaky.y4m"), NULL}, .fov = 200),
        &camera));

    fwr_port *sphere = fwr_add_camera(p, camera, fwr_camera_stitch_params(.align = FWR_ALIGN_OFF));
    assert_non_null(fwr_add_views(
        p, sphere, fwr_views_params(.count = 4, .width = 48, .ports = ports, .views = views)));
    for (int i = 0; i < 4; i++) {
        assert_true(views[i].yaw == 90 * i && views[i].fov == 90);
        outputs[i] = fwr_add_output(p, ports[i], NULL);
    }

    const char *stages = "";
    for (int i = 0; fwr_graph_stage(p, i); i++)
        stages = test_text("%s%.5s ", stages, fwr_graph_stage(p, i)->name);
    for (const char *const *name = (const char *[]){"decod", "stitc", "scale", NULL}; *name;
         name++) {
        assert_contains(stages, *name);
        assert_null(strstr(strstr(stages, *name) + 1, *name));
    }

    assert_ok(fwr_pipeline_start(p));
    for (int i = 0; i < 4 * 6; i++) {
        fwr_frame *frame;

        assert_ok(fwr_pull(outputs[i % 4], FWR_SECONDS(60), &frame));
        assert_int_equal(fwr_frame_image(frame)->height, 48);
        fwr_release(frame);
    }
    assert_ok(fwr_pipeline_wait(p, FWR_SECONDS(60)));
    fwr_pipeline_destroy(p);
    fwr_camera_close(camera);
}

static void views_replace_nothing_unasked_and_a_failed_start_leaves_nothing(void **state) {
    (void)state;
    must(STITCH "dual.y4m --views 2 -o kept/%%d.jpg && " STITCH "dual.y4m --views 2 -o kept/b.jpg");
    assert_string_equal(must("ls kept/view02 | wc -l"), "12\n");
    assert_refused(1, STITCH "dual.y4m --views 2 -o kept/%d.jpg", "kept/view01/", "exists");
    assert_refused(1, STITCH "dual.y4m --views 3 -o kept/c%d.jpg", "kept/rig_config.json",
                   "exists");
    must("test ! -e kept/view03 && mkdir half && touch half/view02");
    assert_refused(1, STITCH "dual.y4m --views 2 -o half/%d.jpg",
                   "cannot create the folder half/view02");
    assert_string_equal(must("ls half"), "view02\n");

    must(STITCH
         "dual.y4m --views 3 --overwrite -o kept/b.jpg && grep -q view03 kept/rig_config.json");
    assert_refused(2, STITCH "dual.y4m --views 2 --size 63x63 -o odd/v.mp4", "even sides");
    assert_refused(2, STITCH "dual.y4m --views 33 -o x/%d.jpg", "cube, or a number from 1 to 32");
    assert_refused(2, STITCH "dual.y4m --views 2 --keyframes pan.csv -o x/%d.jpg", "--keyframes");
    assert_refused(2, STITCH "dual.y4m --views 2 -o - >/dev/null", "a folder for each view");
}

/* It waits for a request before its first frame. */
static fwr_pipeline *start_views(const char *output, int count, fwr_camera **camera) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);

    assert_ok(fwr_camera_open(
        fwr_camera_params(.inputs = (const char *[]){test_scratch("dual.y4m"), NULL}, .fov = 200,
                          .decoder = fwr_decoder_params(.on_demand = true)),
        camera));
    fwr_add_views(p, fwr_add_camera(p, *camera, fwr_camera_stitch_params(.align = FWR_ALIGN_OFF)),
                  fwr_views_params(.count = count,
                                   .encoder = fwr_encoder_params(.url = test_scratch(output))));
    assert_ok(fwr_pipeline_start(p));
    return p;
}

static void jobs_that_start_together_share_a_rig_file_if_their_views_agree(void **state) {
    fwr_camera *cameras[3];
    fwr_pipeline *pipelines[] = {start_views("joint/a.png", 2, &cameras[0]),
                                 start_views("joint/b.png", 2, &cameras[1]),
                                 start_views("joint/c.png", 1, &cameras[2])};
    (void)state;

    for (int i = 0; i < FWR_COUNT(pipelines); i++) {
        fwr_job_id job;

        assert_ok(fwr_request(pipelines[i], 0, NULL, FWR_SECONDS(60), &job));
        assert_status(fwr_pipeline_finish(pipelines[i], FWR_SECONDS(60)),
                      i < 2 ? FWR_OK : FWR_ERR_OUTPUT);
        assert_contains(fwr_pipeline_error(pipelines[i]), i < 2 ? "" : "describes other views");
        fwr_pipeline_destroy(pipelines[i]);
        fwr_camera_close(cameras[i]);
    }
    assert_string_equal(
        must("cd joint && ls -A . view02 | xargs && grep -c image_prefix rig_config.json"),
        ".: rig_config.json view01 view02 view02: a.png b.png\n2\n");

    must("mkdir walks && for n in 1 2 3 4; do cp dual.y4m walks/$n.y4m; done && for k in 1 2; "
         "do " STITCH
         "walks --duration 0.04 --views 2 --part $k/2 -o 'parts/{name}_%%d.jpg' & done; wait");
    assert_string_equal(must("ls parts/view0[12]/[1-4]_1.jpg parts/rig_config.json | wc -l"),
                        "9\n");
}

/* Writes the page's keyframes, and runs its commands. */
static void follow_page(const char *page) {
    test_must_run(
        "block() { sed -n \"/^\\`\\`\\`$1\\$/,/^\\`\\`\\`\\$/{/^\\`\\`\\`/!p}\" docs/%s; }; "
        "block 'csv moves.csv' >'%s' && block sh >'%s'",
        page, test_scratch("moves.csv"), test_scratch("page.sh"));
    must("sed -i \"s/$/ $DEVICE/\" page.sh && sh -e page.sh");
}

static void commands_of_the_manual_work(void **state) {
    (void)state;
    must("ffmpeg -v error -r 1/3 -i shaky.y4m -frames:v 4 -crf 12 camera.mp4 -f lavfi -i "
         "color=red@0.5:s=64x32,format=rgba -map 1 -frames:v 1 logo.png && ln -s camera.mp4 "
         "walk.mp4");

    follow_page("reframing.md");
    assert_string_equal(probe("final.mp4", "stream=width,height,nb_frames"),
                        "width=1280\nheight=720\nnb_frames=4\n");
    assert_int_equal(count_frames("try.mp4"), 2);

    follow_page("scans.md");
    assert_string_equal(must("ls scan/images/view0[1-8]/000[1-4].jpg cube/*/0001.png | wc -l"),
                        "38\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frame_has_the_view_of_its_time_in_the_recording),
        cmocka_unit_test(keyframes_turn_a_finished_sphere),
        cmocka_unit_test(keyframes_count_from_the_stabilised_view),
        cmocka_unit_test(parts_agree_by_the_content_of_their_keyframes),
        cmocka_unit_test(each_view_is_what_its_camera_in_the_rig_file_sees),
        cmocka_unit_test(views_share_one_decoder_stitcher_and_scaler),
        cmocka_unit_test(views_replace_nothing_unasked_and_a_failed_start_leaves_nothing),
        cmocka_unit_test(jobs_that_start_together_share_a_rig_file_if_their_views_agree),
        cmocka_unit_test(commands_of_the_manual_work),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_inputs, NULL);
}
