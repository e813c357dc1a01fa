/* Any text is refused with a remedy, or is a rig that can be saved, read again and stitched with.
 */
#include "target.h"

#include "rig/pto/read.h"
#include "rig/pto/write.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

enum {
    SIDE = 48 /* the longer one of input and panorama */
};

const char *const fuzz_samples[] = {
    "p f2 w400 h200 v360\n"
    "i w100 h100 f2 v195 y0 p0 r0 a0 b-0.1 c0 d1 e2 g0 t0 S0,100,0,100 n\"a.jpg\"\n"
    "i w100 h100 f2 v=0 y180 p1 r2 a=0 b=0 c=0 d0 e0 S0,100,0,100 n\"b.jpg\"\n"
    "k i0 t4 p\"10 10 50 12 30 40\"\n",

    "\xEF\xBB\xBFp f1 w300 h100 v300 E1 S10,290,5,95\r\n"
    "#-hugin cropFactor=1\r\n"
    "i w200 h100 f21 v380 d-50 Eev1 Er1.1 Eb0.9 Va1 Vb-0.2 Vc0 Vd0 Vx1 Vy1 Vm5 j0 "
    "n\"C:\\a b\\c.mp4\"\r\n"
    "#-hugin cropFactor=1\r\n"
    "i w200 h100 f10 v300 y90 d50 Ra0.1 Eev0 j=0 n\"C:\\a b\\c.mp4\"\r\n"
    "k i1 t1 p\"0 0 90 0 90 90 0 90\"\r\nk i0 t2 p\"5 5 20 5 9 30\"\r\n",

    "p f0 w64 h48 v100\n"
    "i w64 h48 f0 v90 y-30 g1 t-1 S4,60,4,44\n"
    "i w64 h32 f4 v360 r10\n"
    "i w48 h48 f8 v170 p60\n"
    "i w48 h48 f20 v180 p-60 a0.01\n",

    "p f4 w48 h48 v270\ni w48 h64 f3 v150 y10 Eev0 Er1 Eb1 Va1 Vb0 Vm5\n", NULL};

const char *fuzz_word(uint64_t *random) {
    static const char *const words[] = {"",
                                        "\"",
                                        "=",
                                        ",",
                                        "\\",
                                        "\xC2\xA0",
                                        " y=0",
                                        " a1",
                                        " c-1",
                                        " g90",
                                        " t90",
                                        " e9",
                                        " Eev30",
                                        " Er9",
                                        " Vd-9",
                                        " j=0",
                                        " E-30",
                                        " S0.6,0.9,0,1",
                                        " n\"../tcp://a\"",
                                        "\n#-hugin disabled\n",
                                        "\ni w8 h8 f3 v200\n",
                                        "\nk i0 t3 p\"0 0 9 0 9 9\"\n",
                                        NULL};

    return fuzz_pick(words, random);
}

static fwr_bytes written(const fwr_rig *rig) {
    char *names[FWR_RIG_MAX_LENSES];
    fwr_bytes text = {0};

    for (int i = 0; i < rig->lens_count; i++)
        names[i] = rig->lenses[i].file;
    fwr_pto_write(rig, names, NULL, &text);
    return text;
}

static void check_saving(const fwr_rig *rig) {
    fwr_bytes first = written(rig);
    fwr_rig *back;

    if (fwr_rig_parse(first.data, NULL, &back) != FWR_OK)
        fuzz_fail("the saved rig is refused: %s\n%s", fwr_last_error(), first.data);

    fwr_bytes second = written(back);
    if (!fwr_bytes_equal(&first, &second))
        fuzz_fail("saving again changes\n%s\ninto\n%s", first.data, second.data);
    fwr_bytes_free(&first);
    fwr_bytes_free(&second);
    fwr_rig_destroy(back);
}

/* FFmpeg takes a name for a URL if a colon comes before any slash. */
static void check_files(const fwr_rig *rig) {
    for (int i = 0; i < rig->lens_count; i++) {
        const char *path = fwr_rig_lens_file(rig, i);

        if (path && (path[strcspn(path, ":/")] == ':' || strcmp(path, "-") == 0))
            fuzz_fail("'%s' is not a plain path", path);
    }
}

static int shrunk(int side, int other) {
    const int longer = side > other ? side : other;

    return longer <= SIDE ? side : (side * SIDE + longer - 1) / longer;
}

static fwr_status stitch_one_frame(fwr_pipeline *p, const fwr_rig *rig, size_t choice) {
    static uint8_t pixels[SIDE * SIDE * 3];
    const fwr_panorama *whole = &rig->panorama;
    fwr_port *lenses[FWR_RIG_MAX_LENSES];
    fwr_frame *frame;

    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i] = (uint8_t)(64 + i % 127);
    for (int i = 0; i < rig->lens_count; i++) {
        const fwr_lens *l = &rig->lenses[i];

        lenses[i] = fwr_add_input(p, fwr_input_params(.width = shrunk(l->width, l->height),
                                                      .height = shrunk(l->height, l->width),
                                                      .format = FWR_I420));
    }

    fwr_port *stitched =
        fwr_add_stitch(p, lenses, rig->lens_count,
                       fwr_stitch_params(.rig = rig, .width = shrunk(whole->width, whole->height),
                                         .height = shrunk(whole->height, whole->width),
                                         .blend = (fwr_blend)(choice % 4),
                                         .interpolation = (fwr_interpolation)(choice / 4 % 2)));
    fwr_port *out = fwr_add_output(p, stitched, NULL);

    FWR_TRY(fwr_pipeline_start(p));
    for (int i = 0; i < rig->lens_count; i++)
        FWR_TRY(fwr_push(lenses[i], &(fwr_image){.data = {pixels}}, FWR_SECONDS(60)));
    return fwr_pull(out, FWR_SECONDS(60), &frame);
}

/* Whether it stitched, rather than refusing with a remedy. `choice` picks the settings. */
static bool check_stitching(const fwr_rig *rig, size_t choice) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    const fwr_status status = stitch_one_frame(p, rig, choice);

    if (status != FWR_OK && (status != FWR_ERR_INPUT || !strstr(fwr_last_error(), "; ")))
        fuzz_fail("stitching gave %d: %s", status, fwr_last_error());
    fwr_pipeline_destroy(p);
    return status == FWR_OK;
}

bool fuzz_try(const char *text, size_t size) {
    fwr_rig *rig;
    const fwr_status status = fwr_rig_parse(text, NULL, &rig);

    if (status != FWR_OK) {
        const char *message = fwr_last_error();

        if (status != FWR_ERR_INPUT || strstr(message, "the rig") != message ||
            !strstr(message, "; "))
            fuzz_fail("parsing gave %d: %s", status, message);
        return false;
    }
    check_files(rig);
    check_saving(rig);

    const bool stitched = check_stitching(rig, size);
    fwr_rig_destroy(rig);
    return stitched;
}
