/* The table of IMU axes by format and model. */
#include "camera/imu_axes.h"

#include <string.h>

/* `letters` has a character of `alphabet` for each axis. The alphabet's are for right, down and
 * ahead, and then for their opposites. */
static bool spell(const char *letters, const char *alphabet, double axes[3][3]) {
    unsigned seen = 0;

    memset(axes, 0, 3 * sizeof *axes);
    for (int i = 0; i < 3 && letters[i] && strchr(alphabet, letters[i]); i++) {
        const int direction = (int)(strchr(alphabet, letters[i]) - alphabet);

        axes[i][direction % 3] = direction < 3 ? 1 : -1;
        seen |= 1U << direction % 3;
    }
    return seen == 7;
}

bool fwr_imu_axes(const fwr_telemetry *t, double axes[3][3]) {
    static const char directions[] = "RDFLUB";
    const char *model = t->model.text;

    /* GoPro's X points left, Y back and Z up, and a small letter is the opposite. */
    if (strcmp(t->format, "GPMF") == 0)
        return spell(!t->imu_orientation.text[0] && strcasestr(model, "Fusion")
                         ? "yXZ"
                         : t->imu_orientation.text,
                     "xzyXZY", axes);
    if (strcmp(t->format, "Insta360") == 0 && (strstr(model, "X4") || strstr(model, "X5")))
        return spell("UFL", directions, axes);
    if (strcmp(t->format, "Insta360") == 0 && strstr(model, "X2"))
        return spell("DBL", directions, axes);
    return strcmp(t->format, "CAMM") == 0 && spell("RDF", directions, axes);
}
