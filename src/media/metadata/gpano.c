/* Parses GPano with Expat, and writes it. Only numbers are written, never users' text. */
#include "media/metadata/gpano.h"

#include "base/arith.h"

#include <libavutil/avstring.h>

#include <expat.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NAMESPACE "http://ns.google.com/photos/1.0/panorama/"

enum {
    PROJECTION,
    FULL_WIDTH,
    FULL_HEIGHT,
    WIDTH,
    HEIGHT,
    LEFT,
    TOP,
    FIRST_ANGLE, /* it and the rest do not depend on the size */
    HEADING = FIRST_ANGLE,
};

static const char *const names[] = {
    "ProjectionType",
    "FullPanoWidthPixels",
    "FullPanoHeightPixels",
    "CroppedAreaImageWidthPixels",
    "CroppedAreaImageHeightPixels",
    "CroppedAreaLeftPixels",
    "CroppedAreaTopPixels",
    "PoseHeadingDegrees",
    "PosePitchDegrees",
    "PoseRollDegrees",
    "InitialViewHeadingDegrees",
    "InitialViewPitchDegrees",
    "InitialViewRollDegrees",
    "InitialHorizontalFOVDegrees",
};

typedef struct properties {
    char values[FWR_COUNT(names)][32]; /* with no white space; "" if absent */
    char *open;                        /* the value of the element that is being read, or NULL */
} properties;

/* Expat gives a name as its namespace, a space and its local part. */
static char *value_of(properties *p, const char *name) {
    const char *local;

    for (int i = 0; av_strstart(name, NAMESPACE " ", &local) && i < FWR_COUNT(names); i++) {
        if (!strcmp(local, names[i]))
            return p->values[i];
    }
    return NULL;
}

static void add_text(void *user, const char *text, int length) {
    properties *p = user;

    for (int i = 0; p->open && i < length; i++) {
        if (!av_isspace(text[i]))
            av_strlcatf(p->open, sizeof p->values[0], "%c", text[i]);
    }
}

static void open_property(properties *p, const char *name) {
    p->open = value_of(p, name);
    if (p->open)
        p->open[0] = '\0';
}

/* RDF gives a property either as an attribute or as an element. */
static void start_element(void *user, const char *name, const char **attributes) {
    for (; *attributes; attributes += 2) {
        open_property(user, attributes[0]);
        add_text(user, attributes[1], (int)strlen(attributes[1]));
    }
    open_property(user, name);
}

static void end_element(void *user, const char *name) {
    (void)name;
    ((properties *)user)->open = NULL;
}

/* What was read before an error counts: cameras pad the packet with bytes that are not XML. */
static fwr_status parse(const fwr_bytes *xmp, properties *p) {
    *p = (properties){0};
    if (!xmp || !xmp->size || xmp->size > INT_MAX)
        return FWR_OK;

    XML_Parser parser = XML_ParserCreateNS(NULL, ' ');
    if (!parser)
        return fwr_out_of_memory();
    XML_SetUserData(parser, p);
    XML_SetElementHandler(parser, start_element, end_element);
    XML_SetCharacterDataHandler(parser, add_text);
    XML_Parse(parser, xmp->data, (int)xmp->size, XML_TRUE);

    const bool out_of_memory = XML_GetErrorCode(parser) == XML_ERROR_NO_MEMORY;
    XML_ParserFree(parser);
    return out_of_memory ? fwr_out_of_memory() : FWR_OK;
}

static bool is_equirectangular(const properties *p) {
    return !av_strcasecmp(p->values[PROJECTION], "equirectangular");
}

static double pixels(const properties *p, int property, double absent) {
    return p->values[property][0] ? (double)strtol(p->values[property], NULL, 10) : absent;
}

fwr_status fwr_gpano_read(const fwr_bytes *xmp, int width, int height, fwr_gpano_bounds *bounds) {
    properties p;

    *bounds = (fwr_gpano_bounds){0};
    FWR_TRY(parse(xmp, &p));

    const double w = pixels(&p, WIDTH, width), h = pixels(&p, HEIGHT, height);
    const double full_width = pixels(&p, FULL_WIDTH, w), full_height = pixels(&p, FULL_HEIGHT, h);
    const double left = pixels(&p, LEFT, 0), top = pixels(&p, TOP, 0);

    /* An editor that scaled the picture leaves the properties true in proportion. One that cropped
     * it does not, and the aspect ratio shows that. */
    if (!is_equirectangular(&p) || w < 1 || h < 1 || left < 0 || top < 0 ||
        left + w > full_width + 1 || top + h > full_height + 1 || full_width < 1 ||
        full_height < 1 || fabs(h * width / w - height) > 1 + height / 100.0)
        return FWR_OK;
    *bounds = (fwr_gpano_bounds){true, left / full_width, top / full_height,
                                 fmax(1 - (left + w) / full_width, 0),
                                 fmax(1 - (top + h) / full_height, 0)};
    return FWR_OK;
}

fwr_status fwr_gpano_write(const fwr_video *video, const fwr_bytes *original, double heading,
                           fwr_bytes *xmp) {
    const fwr_sphere *sphere = &video->sphere;
    const int sizes[FIRST_ANGLE] = {[FULL_WIDTH] = sphere->full_width,
                                    [FULL_HEIGHT] = sphere->full_height,
                                    [WIDTH] = video->format.width,
                                    [HEIGHT] = video->format.height,
                                    [LEFT] = sphere->left,
                                    [TOP] = sphere->top};
    properties p;

    if (video->stitched)
        original = NULL;
    FWR_TRY(parse(original, &p));

    /* The video has the projection of a sequence's first still, which this one may lack. */
    if (!sphere->full_width || (original && !is_equirectangular(&p)))
        return FWR_OK;
    if (!p.values[HEADING][0] && !isnan(heading))
        av_strlcatf(p.values[HEADING], sizeof p.values[HEADING], "%ld.%02ld",
                    lround(heading * 100) / 100, lround(heading * 100) % 100);

    fwr_bytes_print(xmp,
                    "<rdf:Description xmlns:rdf=\"http://www.w3.org/1999/02/22-rdf-syntax-ns#\""
                    " rdf:about=\"\" xmlns:GPano=\"" NAMESPACE "\""
                    " GPano:ProjectionType=\"equirectangular\""
                    " GPano:UsePanoramaViewer=\"True\" GPano:StitchingSoftware=\"frameweir\"");
    for (int i = FULL_WIDTH; i < FIRST_ANGLE; i++)
        fwr_bytes_print(xmp, " GPano:%s=\"%d\"", names[i], sizes[i]);
    for (int i = FIRST_ANGLE; i < FWR_COUNT(names); i++) {
        const char *value = p.values[i];

        if (value[0] && !value[strspn(value, "0123456789+-.eE")])
            fwr_bytes_print(xmp, " GPano:%s=\"%s\"", names[i], value);
    }
    fwr_bytes_print(xmp, "/>");
    return fwr_bytes_status(xmp);
}
