/* Writes GPX 1.1. It holds only numbers, never users' text. */
#include "media/metadata/gpx.h"

#include "base/os/c_locale.h"
#include "media/metadata/capture.h"

#include <math.h>

static void write_point(const fwr_gps_fix *fix, fwr_bytes *file) {
    fwr_capture capture = {0};

    /* The schema's longitudes end before 180. */
    fwr_bytes_print(file, "<trkpt lat=\"%.8f\" lon=\"%.8f\">", fix->latitude,
                    fix->longitude < 180 - 5e-9 ? fix->longitude : -180);
    if (!isnan(fix->altitude))
        fwr_bytes_print(file, "<ele>%.3f</ele>", fix->altitude);
    fwr_capture_set_utc(&capture, fix->utc);
    if (capture.time[0])
        fwr_bytes_print(file, "<time>%s</time>", capture.time);
    fwr_bytes_print(file, "</trkpt>\n");
}

fwr_status fwr_gpx_write(const fwr_gps_track *track, fwr_bytes *file) {
    const fwr_gps_fix *fixes = fwr_gps_fixes(track);

    fwr_bytes_print(file, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                          "<gpx version=\"1.1\" creator=\"frameweir\" "
                          "xmlns=\"http://www.topografix.com/GPX/1/1\">\n"
                          "<trk>\n<trkseg>\n");
    fwr_c_locale_enter();
    for (size_t i = 0; i < fwr_gps_count(track); i++) {
        if (i > 0 && fwr_gps_is_gap(&fixes[i - 1], &fixes[i]))
            fwr_bytes_print(file, "</trkseg>\n<trkseg>\n");
        write_point(&fixes[i], file);
    }
    fwr_c_locale_leave();
    fwr_bytes_print(file, "</trkseg>\n</trk>\n</gpx>\n");
    return fwr_bytes_status(file);
}
