/* Checks telemetry through the public API alone. */
#include "properties.h"

#include "support/test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALL_CAP = 1000,
    LARGE_CAP = 1 << 20,
};

static void require(bool holds, const char *property) {
    if (!holds) {
        fprintf(stderr, "it does not hold that %s\n", property);
        abort();
    }
}

static void write_dump(fwr_bytes *dump, gpmf_options options) {
    fwr_bytes track = {0};

    options.packets = 1;
    write_gpmf(&track, options);
    fwr_bytes_add(dump, track.data + 4, track.size - 4);
    fwr_bytes_free(&track);
}

fwr_bytes good_input(parser_id parser, uint64_t *random) {
    const bool a = test_random(random) % 2, b = test_random(random) % 2;
    const gpmf_options gpmf = {.packets = 3, .rate = 4, .timestamps = a, .gps9 = b};
    static const int versions[] = {1, 2, 3, 6};
    fwr_bytes bytes = {0}, box = {0};

    if (parser == INSTA360)
        write_insta360(&bytes, (insta360_options){.seconds = 0.01,
                                                  .doubles = a,
                                                  .directory = b,
                                                  .time_lapse = test_random(random) % 2,
                                                  .version = versions[test_random(random) % 4]});
    if (parser == GOPRO_HEADER)
        write_gopro_header(&bytes, "GoPro Max", a ? "EACO" : "GPRO", true);
    if (parser == GPMF)
        write_gpmf(&bytes, gpmf);
    if (parser == GPMF_DUMP)
        write_dump(&bytes, gpmf);
    if (parser == DJI)
        write_dji(&bytes, "Osmo 360", a ? 2 : 7, a);
    if (parser == CAMM)
        write_camm(&bytes, 5, 0);
    for (const char *letter = "ABGL"; parser == RICOH && *letter; letter++) {
        write_ricoh(&box, *letter, 4, a);
        put_packet(&bytes, &box);
    }
    if (parser == GCSV)
        write_gcsv(&bytes, 6);
    return bytes;
}

static void check_text(const char *text) {
    char copy[FWR_MESSAGE_SIZE];

    snprintf(copy, sizeof copy, "%s", text);
    fwr_make_printable(copy, false);
    require(!strcmp(copy, text), "text is printable");
}

static void check_lens(const fwr_telemetry *t, int lens) {
    fwr_lens_calibration *c = fwr_lens_calibration(.model = NULL);

    require(fwr_telemetry_describe_lens(t, lens, c) == FWR_OK && c->model, "a lens has a model");
    for (size_t i = 0; i < c->parameter_count; i++) {
        for (size_t k = 0; k < c->parameters[i].count; k++)
            require(isfinite(c->parameters[i].values[k]), "a calibration is finite");
    }
}

static void check_series(fwr_series_kind kind, const fwr_series *s) {
    require(isfinite(s->rate) && (s->rate > 0) == (s->count > 1), "a series has a rate");
    for (size_t i = 0; i < s->count; i++) {
        const double *row = s->rows + i * s->stride;

        require(i == 0 || row[0] > s->rows[(i - 1) * s->stride], "times rise");
        for (size_t k = 0; k < s->stride; k++)
            require(isfinite(row[k]) || (kind == FWR_SERIES_GPS && k > 2 && isnan(row[k])),
                    "samples are finite");
        require(kind != FWR_SERIES_GPS || (fabs(row[1]) <= 90 && fabs(row[2]) <= 180),
                "a fix is on Earth");
    }
}

void check_promises(const fwr_telemetry *t) {
    fwr_telemetry_info *info = fwr_telemetry_info(.lenses = 0);
    fwr_series *s = fwr_series(.count = 0);
    size_t memory = 0;

    require(fwr_telemetry_describe(t, info) == FWR_OK, "it can be described");

    const char *const texts[] = {t->make.text,        t->model.text,        info->camera,
                                 info->serial_number, info->firmware,       info->color_profile,
                                 info->damage,        info->imu_orientation};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        check_text(texts[i]);
    require(info->readout_time >= 0 && isfinite(info->readout_time), "the readout is a time");
    for (int lens = 0; lens < info->lenses; lens++)
        check_lens(t, lens);
    for (fwr_series_kind kind = 0; fwr_telemetry_describe_series(t, kind, s) == FWR_OK; kind++) {
        check_series(kind, s);
        memory += t->series[kind].capacity * s->stride * sizeof(double);
    }
    require(memory <= t->max_memory, "memory stays within the cap");
}

bool check_parser(parser_id parser, const uint8_t *data, size_t size) {
    bool whole = false;

    for (int large = 0; large < 2; large++) {
        fwr_telemetry *t = parse_within(parser, data, size, large ? LARGE_CAP : SMALL_CAP);

        if (t) {
            check_promises(t);
        } else if (parser == GCSV) {
            check_text(fwr_last_error());
            require(strstr(fwr_last_error(), "log.gcsv") && strstr(fwr_last_error(), "; "),
                    "a refusal names the file and a remedy");
        }
        whole = t && !t->damage[0];
        fwr_telemetry_destroy(t);
    }
    return whole;
}
