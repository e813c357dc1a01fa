/* A fix is a list of its fields, with null for one that is unknown. */
#include "media/parts/record_gps.h"

#include <math.h>
#include <string.h>

enum {
    FIELDS = sizeof(fwr_gps_fix) / sizeof(double)
};

fwr_status fwr_gps_track_copy_around(fwr_gps_track *to, const fwr_gps_track *track, double from,
                                     double until) {
    const fwr_gps_fix *fixes = fwr_gps_fixes(track);
    const size_t count = fwr_gps_count(track);

    for (size_t i = 0; i < count; i++) {
        if ((i + 1 == count || fixes[i + 1].time > from) && (i == 0 || fixes[i - 1].time < until))
            fwr_gps_track_add(to, &fixes[i]);
    }
    return fwr_bytes_status(&to->fixes);
}

json_t *fwr_gps_track_to_json(const fwr_gps_track *track) {
    json_t *json = json_array();
    int code = 0;

    for (size_t i = 0; i < fwr_gps_count(track); i++) {
        json_t *fix = json_array();
        double fields[FIELDS];

        memcpy(fields, &fwr_gps_fixes(track)[i], sizeof fields);
        for (int k = 0; k < FIELDS; k++)
            code |=
                json_array_append_new(fix, isnan(fields[k]) ? json_null() : json_real(fields[k]));
        code |= json_array_append_new(json, fix);
    }
    if (!code)
        return json;
    json_decref(json);
    return NULL;
}

bool fwr_gps_track_from_json(fwr_gps_track *track, json_t *json) {
    for (size_t i = 0; i < json_array_size(json); i++) {
        double fields[FIELDS];
        fwr_gps_fix fix;

        for (size_t k = 0; k < FIELDS; k++) {
            const json_t *field = json_array_get(json_array_get(json, i), k);

            fields[k] = json_is_number(field) ? json_number_value(field) : NAN;
        }
        memcpy(&fix, fields, sizeof fix);
        fwr_gps_track_add(track, &fix);
    }
    return !track->fixes.failed;
}
