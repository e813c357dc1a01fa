/* Reads the devices of a GoPro's header: its settings, each lens, and the geometry between them. */
#include "camera/gopro_header.h"

#include "base/arith.h"
#include "camera/klv.h"

#include <string.h>

/* Some models put a device's items in a stream of their own. */
static fwr_klv find(const fwr_klv *device, fwr_telemetry *t, const char *key) {
    const fwr_klv item = fwr_klv_find(device, t, key), stream = fwr_klv_find(device, t, "STRM");

    return item.data ? item : fwr_klv_find(&stream, t, key);
}

static fwr_label find_text(const fwr_klv *device, fwr_telemetry *t, const char *key) {
    const fwr_klv item = find(device, t, key);

    return fwr_klv_text(&item);
}

static void read_settings(fwr_telemetry *t, const fwr_klv *device) {
    const fwr_klv readout = find(device, t, "SROT");
    const fwr_label projection = find_text(device, t, "PRJT");

    fwr_label_set(&t->model, find_text(device, t, "MINF").text, SIZE_MAX);
    fwr_label_set(&t->serial_number, find_text(device, t, "CASN").text, SIZE_MAX);
    fwr_label_set(&t->firmware, find_text(device, t, "FMWR").text, SIZE_MAX);
    if (readout.data)
        t->readout_time = fwr_klv_number(&readout) / 1000;
    if (!strncmp(projection.text, "EAC", 3))
        t->projection = FWR_RECORDED_EAC;
    else if (!strcmp(projection.text, "GPRO"))
        t->projection = FWR_RECORDED_FLAT;
}

/* `keys` is up to three FourCCs in a row, with an item for each component. */
static void add_vector(fwr_stored_lens *lens, const char *name, fwr_telemetry *t,
                       const fwr_klv *device, const char *keys, double unit) {
    const size_t count = strlen(keys) / 4;
    double values[3];

    for (size_t i = 0; i < count; i++) {
        const fwr_klv item = find(device, t, keys + 4 * i);

        values[i] = fwr_klv_number(&item) * unit;
    }
    fwr_stored_lens_add(lens, name, values, count);
}

static bool read_lens(fwr_stored_lens *lens, fwr_telemetry *t, const fwr_klv *device,
                      const fwr_klv *geometry) {
    const fwr_klv polynomial = find(device, t, "POLY");
    double terms[FWR_COUNT(lens->parameters[0].values)];

    *lens = (fwr_stored_lens){.model = "polynomial"};
    fwr_stored_lens_add(lens, "polynomial", terms,
                        fwr_klv_numbers(&polynomial, terms, FWR_COUNT(terms)));
    if (!lens->count)
        return false;
    add_vector(lens, "half_fov", t, device, "MFOV", 1);
    add_vector(lens, "center_offset", t, device, "CTRXCTRY", 1);
    add_vector(lens, "size", t, geometry, "CAPWCAPH", 1);
    return true;
}

void fwr_gopro_read_header(fwr_telemetry *t, const fwr_byte_source *box) {
    const size_t size = (size_t)FWR_MIN(box->size, (int64_t)FWR_MAX_VIEW);
    const uint8_t *bytes = fwr_view_bytes(box, 0, size);
    fwr_klv_list devices = {bytes, bytes ? size : 0};
    fwr_klv front = {0}, back = {0}, geometry = {0};

    t->format = "GPMF";
    fwr_label_set(&t->make, "GoPro", SIZE_MAX);
    for (fwr_klv device; fwr_klv_next(&devices, t, &device);) {
        const fwr_label name = find_text(&device, t, "DVNM");

        if (!strcmp(name.text, "Front Lens"))
            front = device;
        else if (!strcmp(name.text, "Back Lens"))
            back = device;
        else if (!strcmp(name.text, "Geometry Calibrations"))
            geometry = device;
        else
            read_settings(t, &device);
    }

    /* The back lens is placed against the front one, in degrees and millimetres. */
    if (read_lens(&t->lenses[0], t, &front, &geometry) &&
        read_lens(&t->lenses[1], t, &back, &geometry)) {
        add_vector(&t->lenses[1], "angles", t, &geometry, "ANGXANGYANGZ", 1);
        add_vector(&t->lenses[1], "translation", t, &geometry, "SHFXSHFYSHFZ", 1e-3);
        t->lens_count = 2;
    }
}
