/* The LUT filter against a reference in doubles, and its reader of .cube files. */
#include "picture.h"

#include <math.h>

enum {
    SIZE = 5,
    VALUES = 3 * SIZE * SIZE * SIZE
};

#define IDENTITY_2 "0 0 0\n1 0 0\n0 1 0\n1 1 0\n0 0 1\n1 0 1\n0 1 1\n1 1 1\n"
#define ROTATION_2 "0 0 0\n0 1 0\n0 0 1\n0 1 1\n1 0 0\n1 1 0\n1 0 1\n1 1 1\n" /* to B, R, G */

static const fwr_color bt709 = {.matrix = FWR_BT709, .range = FWR_RANGE_LIMITED};
static float table[VALUES];

static double clamp(double value) {
    return fmin(fmax(value, 0), 1);
}

/* Walks through the cell, along the axis with the largest remaining fraction. */
static void look_up(const double in[3], double out[3]) {
    static const int strides[3] = {3, 3 * SIZE, 3 * SIZE * SIZE};
    double fraction[3];
    int at = 0;

    for (int c = 0; c < 3; c++) {
        const int cell = (int)fmin(clamp(in[c]) * (SIZE - 1), SIZE - 2);

        fraction[c] = clamp(in[c]) * (SIZE - 1) - cell;
        at += cell * strides[c];
    }
    for (int c = 0; c < 3; c++)
        out[c] = table[at + c];
    for (int step = 0; step < 3; step++) {
        int axis = 0;

        for (int c = 1; c < 3; c++)
            axis = fraction[c] > fraction[axis] ? c : axis;
        for (int c = 0; c < 3; c++)
            out[c] += fraction[axis] * (table[at + strides[axis] + c] - table[at + c]);
        at += strides[axis];
        fraction[axis] = -1;
    }
    for (int c = 0; c < 3; c++)
        out[c] = clamp(out[c]);
}

/* The pixel's new samples, on the scale of 8 bits. */
static void expected_pixel(const picture *from, int x, int y, double out[3]) {
    double in[3], rgb[3];

    for (int c = 0; c < 3; c++)
        in[c] = picture_get(from, c, x >> picture_shift_x(from, c), y >> picture_shift_y(from, c));
    if (picture_is_rgb(from)) {
        look_up((double[]){in[0] / 255, in[1] / 255, in[2] / 255}, rgb);
        for (int c = 0; c < 3; c++)
            out[c] = 255 * rgb[c];
        return;
    }

    const double l = (in[0] - 16) / 219, u = (in[1] - 128) / 224, v = (in[2] - 128) / 224;
    look_up((double[]){l + 1.5748 * v, l - 0.187324 * u - 0.468124 * v, l + 1.8556 * u}, rgb);

    const double luma = 0.2126 * rgb[0] + 0.7152 * rgb[1] + 0.0722 * rgb[2];
    out[0] = 16 + 219 * luma;
    out[1] = 128 + 224 * (rgb[2] - luma) / 1.8556;
    out[2] = 128 + 224 * (rgb[0] - luma) / 1.5748;
}

static double expected_sample(const picture *from, int channel, int column, int row) {
    const int sx = picture_shift_x(from, channel), sy = picture_shift_y(from, channel);
    double sum = 0, pixel[3];
    int count = 0;

    if (channel == 3)
        return picture_get(from, channel, column, row);
    for (int y = row << sy; y < (row + 1) << sy && y < from->height; y++) {
        for (int x = column << sx; x < (column + 1) << sx && x < from->width; x++, count++) {
            expected_pixel(from, x, y, pixel);
            sum += pixel[channel];
        }
    }
    return sum / count;
}

static void check_format(fwr_pixel_format format, int width, int height, const filter *f) {
    picture from = picture_noise(format, width, height, bt709), got = picture_filter(&from, *f);
    const double tolerance = format >= FWR_RGBF32 ? 0.02 : format == FWR_P010 ? 0.14 : 0.52;

    assert_int_equal(got.format, format);
    for (int c = 0; c < picture_channels(&got); c++) {
        for (int i = 0; i < picture_columns(&got, c) * picture_rows(&got, c); i++) {
            const int x = i % picture_columns(&got, c), y = i / picture_columns(&got, c);
            const double value = picture_get(&got, c, x, y), due = expected_sample(&from, c, x, y);

            if (!(fabs(value - due) <= tolerance))
                fail_msg("%s %dx%d, channel %d at %d,%d: %.2f, not %.2f", fwr_format_name(format),
                         width, height, c, x, y, value, due);
        }
    }
    picture_free(&from);
    picture_free(&got);
}

static void colour_formats_are_interpolated_tetrahedrally(void **state) {
    const filter f = {LUT, .lut = fwr_lut_params(.table = table, .size = SIZE)};
    uint64_t seed = 1;

    (void)state;
    for (int i = 0; i < VALUES; i++)
        table[i] = (float)(test_random(&seed) % 1200) / 1000 - 0.1F;
    for (fwr_pixel_format format = FWR_I420; format <= FWR_RGBA64; format++) {
        if (format == FWR_GRAY8 || format == FWR_GRAY16)
            continue;
        check_format(format, 1, 1, &f);
        check_format(format, 263, 19, &f);
    }
}

static picture filter_by_file(const picture *from, const char *text) {
    return picture_filter(
        from, (filter){LUT, .lut = fwr_lut_params(.file = test_write_text("lut.cube", text))});
}

/* What the file makes of the colour 51, 102, 204. */
static void assert_file_gives(const char *text, int red, int green, int blue) {
    const picture from = {1, 1, FWR_RGB24, .size = 3, .data = (uint8_t[]){51, 102, 204}};
    picture got = filter_by_file(&from, text);

    assert_string_equal(test_text("%d %d %d", got.data[0], got.data[1], got.data[2]),
                        test_text("%d %d %d", red, green, blue));
    picture_free(&got);
}

static void files_are_read_as_programs_save_them(void **state) {
    (void)state;
    assert_file_gives("LUT_3D_SIZE 2\n" ROTATION_2, 204, 51, 102);
    assert_file_gives("\xef\xbb\xbf# \xc3\xa9\r\nTITLE \"No. #1\"\r\n\r\n  LUT_1D_SIZE\t2 \r\n"
                      "1.0 1e0 +1 # white\r\n\r\n-0.0\t.0\t0.000000",
                      204, 153, 51);
    assert_file_gives("LUT_1D_SIZE 3\r0 0 0\r1 1 1\r1 1 0\r", 102, 204, 102);
    assert_file_gives("DOMAIN_MIN 0 0.2 0\nDOMAIN_MAX 0.5 1.2 2\nLUT_3D_SIZE 2\n" IDENTITY_2, 102,
                      51, 102);
    assert_file_gives("LUT_1D_SIZE 2\nLUT_1D_INPUT_RANGE 0 2\nLUT_3D_SIZE 2\n"
                      "LUT_3D_INPUT_RANGE 0 4\n4 0 0\n-20 4 8\n" ROTATION_2,
                      204, 102, 51);
}

static void grey_can_be_tinted(void **state) {
    const picture from = {1, 1, FWR_GRAY8, .size = 1, .data = (uint8_t[]){100}};
    picture got = filter_by_file(&from, "LUT_1D_SIZE 2\n0 0 0\n1 0.5 0\n");

    (void)state;
    assert_int_equal(got.format, FWR_RGB24);
    assert_memory_equal(got.data, ((uint8_t[]){100, 50, 0}), 3);
    picture_free(&got);
}

static void assert_refused(const fwr_lut_params *params, fwr_status status, const char *message) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in = fwr_add_input(p, fwr_input_params(.width = 2, .height = 2, .format = FWR_NV12));

    assert_null(fwr_add_lut(p, in, params));
    assert_status(fwr_pipeline_start(p), status);
    assert_contains(fwr_last_error(), message);
    fwr_pipeline_destroy(p);
}

static void broken_files_are_refused_with_their_line(void **state) {
    static const char *const cases[][2] = {
        {"", "has no LUT_3D_SIZE"},
        {"0 0 0\n", "line 1: LUT_3D_SIZE or"},
        {"#\r\nLUT_3D_SIZE 257\r\n", "line 2: the size must be a whole number from 2 to 256"},
        {"LUT_1D_SIZE 1\n", "line 1: the size must"},
        {"LUT_1D_SIZE 2\nLUT_1D_SIZE 3\n", "line 2: the size is given twice"},
        {"LUT_3D_SIZE 2\n0 0 0\n", "after 1 of its 8 entries"},
        {"LUT_3D_SIZE 2\n" IDENTITY_2 "0 0 0\n", "line 10: there are more entries"},
        {"LUT_1D_SIZE 2\n0,0 0,0 0,0\n", "line 2: an entry must be three numbers"},
        {"LUT_1D_SIZE 2\n0 0 nan\n", "line 2: an entry"},
        {"LUT_1D_SIZE 2\n0 0 0 0\n", "line 2: an entry"},
        {"LUT_1D_SIZE 2\n0 0 0\nLUT_3D_SIZE 2\n", "line 3: an entry"},
        {"LUT_1D_SIZE 2\nDOMAIN_MAX 1 0 1\n0 0 0\n", "line 3: the domain"},
        {"<?xml?>\n", "line 1: this is no keyword"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(fwr_lut_params(.file = test_write_text("bad.cube", cases[i][0])),
                       FWR_ERR_INPUT, cases[i][1]);
    assert_refused(fwr_lut_params(.file = test_write("bad.cube", "L\0U\0", 4)), FWR_ERR_INPUT,
                   "not ASCII or UTF-8");
    assert_refused(fwr_lut_params(.file = test_scratch("none")), FWR_ERR_INPUT, "cannot open");
    assert_refused(NULL, FWR_ERR_USAGE, "a file or a table");
    assert_refused(fwr_lut_params(.table = table, .size = 1), FWR_ERR_USAGE, "from 2 to 256");
    assert_refused(fwr_lut_params(.table = (float[24]){[4] = NAN}, .size = 2), FWR_ERR_USAGE,
                   "entry 1 ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(colour_formats_are_interpolated_tetrahedrally),
        cmocka_unit_test(files_are_read_as_programs_save_them),
        cmocka_unit_test(grey_can_be_tinted),
        cmocka_unit_test(broken_files_are_refused_with_their_line),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
