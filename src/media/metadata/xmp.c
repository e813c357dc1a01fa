/* Copies XMP through Expat, leaving out the properties that describe the old file's pixels. */
#include "media/metadata/xmp.h"

#include "base/arith.h"

#include <libavutil/avstring.h>

#include <expat.h>
#include <limits.h>
#include <string.h>

#define RDF "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
#define TIFF "http://ns.adobe.com/tiff/1.0/ "

/* The starts of names, as Expat gives them: the namespace, a space and the local part. */
static const char *const outdated[] = {
    /* GPano, which is written anew; depth maps, motion photos and other appended media */
    "http://ns.google.com/photos/",
    "http://ns.adobe.com/hdr-gain-map/",
    "http://ns.apple.com/HDRGainMap/",
    "http://ns.adobe.com/xmp/note/",            /* refers to further segments of the old file */
    "http://ns.adobe.com/camera-raw-settings/", /* an editor would apply them again */
    "http://www.metadataworkinggroup.com/schemas/regions/",
    "http://ns.microsoft.com/photo/1.2/", /* regions too */
    "http://ns.adobe.com/xap/1.0/ Thumbnails ",
    "http://ns.adobe.com/exif/1.0/ Pixel",
    "http://ns.adobe.com/exif/1.0/ ColorSpace ",
    "http://ns.adobe.com/photoshop/1.0/ ICCProfile ",
    "http://purl.org/dc/elements/1.1/ format ",
    TIFF "ImageWidth ",
    TIFF "ImageLength ",
    TIFF "Orientation ",
    TIFF "BitsPerSample ",
    TIFF "Compression ",
    TIFF "PhotometricInterpretation ",
    TIFF "SamplesPerPixel ",
    TIFF "YCbCr",
};

typedef struct copier {
    fwr_bytes text;         /* the copy, up to the end tag of rdf:RDF */
    fwr_bytes end_tags;     /* the rest */
    fwr_bytes declarations; /* of namespaces, for the next start tag */
    int depth;
    int rdf_depth;     /* of the content of rdf:RDF, or 0 before it */
    int skipped_depth; /* of the content of the element that is left out, or 0 */
    int properties;
    bool with_position, in_rdf, complete;
} copier;

static bool is_outdated(const char *name) {
    for (int i = 0; i < FWR_COUNT(outdated); i++) {
        if (av_strstart(name, outdated[i], NULL))
            return true;
    }
    return false;
}

/* In any namespace and at any depth: EXIF's, IPTC's structures and drones' all have their own. */
static bool is_withheld(const copier *c, const char *name) {
    const char *space = strchr(name, ' '), *local = space ? space + 1 : name;

    return !c->with_position && c->in_rdf &&
           (av_stristart(local, "gps", NULL) || av_stristr(local, "latitude") ||
            av_stristr(local, "longitude") || av_stristr(local, "altitude"));
}

static void add_escaped(fwr_bytes *to, const char *text, size_t length, bool in_attribute) {
    for (size_t i = 0; i < length; i++) {
        if (strchr(in_attribute ? "<>&\r\"\n\t" : "<>&\r", text[i]))
            fwr_bytes_print(to, "&#%d;", text[i]);
        else
            fwr_bytes_add(to, text + i, 1);
    }
}

static void add_value(fwr_bytes *to, const char *value) {
    fwr_bytes_print(to, "=\"");
    add_escaped(to, value, strlen(value), true);
    fwr_bytes_print(to, "\"");
}

/* Expat gives "local", "namespace local" or "namespace local prefix". */
static void add_name(fwr_bytes *to, const char *before, const char *name) {
    const char *space = strchr(name, ' '), *local = space ? space + 1 : name;
    const int length = (int)strcspn(local, " ");

    fwr_bytes_print(to, "%s%s%s%.*s", before, local[length] ? local + length + 1 : "",
                    local[length] ? ":" : "", length, local);
}

static fwr_bytes *destination(copier *c) {
    return c->rdf_depth && !c->in_rdf ? &c->end_tags : &c->text;
}

static void declare_namespace(void *user, const char *prefix, const char *uri) {
    copier *c = user;

    fwr_bytes_print(&c->declarations, " xmlns%s%s", prefix ? ":" : "", prefix ? prefix : "");
    add_value(&c->declarations, uri ? uri : "");
}

static void start_element(void *user, const char *name, const char **attributes) {
    copier *c = user;
    fwr_bytes *to = destination(c);
    const bool is_description = c->in_rdf && c->depth == c->rdf_depth;
    const bool is_property = c->in_rdf && c->depth == c->rdf_depth + 1;

    c->depth++;
    if (!c->skipped_depth && ((is_property && is_outdated(name)) || is_withheld(c, name)))
        c->skipped_depth = c->depth;
    if (!c->skipped_depth) {
        c->properties += is_property;
        add_name(to, "<", name);
        if (c->declarations.size)
            fwr_bytes_add(to, c->declarations.data, c->declarations.size);
        for (; *attributes; attributes += 2) {
            if ((is_description && is_outdated(attributes[0])) || is_withheld(c, attributes[0]))
                continue;
            c->properties += is_description && !av_strstart(attributes[0], RDF " ", NULL);
            add_name(to, " ", attributes[0]);
            add_value(to, attributes[1]);
        }
        fwr_bytes_print(to, ">");
    }
    c->declarations.size = 0;
    if (!c->rdf_depth && av_strstart(name, RDF " RDF", NULL)) {
        c->rdf_depth = c->depth;
        c->in_rdf = true;
    }
}

static void end_element(void *user, const char *name) {
    copier *c = user;

    c->in_rdf &= c->depth != c->rdf_depth;
    if (!c->skipped_depth) {
        add_name(destination(c), "</", name);
        fwr_bytes_print(destination(c), ">");
    }
    if (c->skipped_depth == c->depth)
        c->skipped_depth = 0;
    c->complete = --c->depth == 0;
}

static void copy_text(void *user, const char *text, int length) {
    copier *c = user;

    if (c->in_rdf && !c->skipped_depth && c->depth > c->rdf_depth + 1)
        add_escaped(&c->text, text, (size_t)length, false);
}

/* An error after the root element does not count: cameras pad the packet with what is not XML. */
static fwr_status copy(const fwr_bytes *original, copier *c) {
    XML_Parser parser = XML_ParserCreateNS(NULL, ' ');

    if (!parser)
        return fwr_out_of_memory();
    XML_SetReturnNSTriplet(parser, XML_TRUE);
    XML_SetUserData(parser, c);
    XML_SetStartNamespaceDeclHandler(parser, declare_namespace);
    XML_SetElementHandler(parser, start_element, end_element);
    XML_SetCharacterDataHandler(parser, copy_text);
    XML_Parse(parser, original->data, (int)original->size, XML_TRUE);

    const bool failed = XML_GetErrorCode(parser) == XML_ERROR_NO_MEMORY || c->text.failed ||
                        c->end_tags.failed || c->declarations.failed;
    XML_ParserFree(parser);
    return failed ? fwr_out_of_memory() : FWR_OK;
}

fwr_status fwr_xmp_write(const fwr_bytes *original, bool with_position, const fwr_bytes *added,
                         fwr_bytes *xmp) {
    copier c = {.with_position = with_position};
    const fwr_status status =
        original && original->size && original->size <= INT_MAX ? copy(original, &c) : FWR_OK;
    const bool copied = status == FWR_OK && c.complete && c.properties;

    if (copied || added->size)
        fwr_bytes_print(
            xmp,
            "<?xpacket begin=\"\xef\xbb\xbf\" id=\"W5M0MpCehiHzreSzNTczkc9d\"?>%s%s%s"
            "<?xpacket end=\"w\"?>",
            copied ? c.text.data
                   : "<x:xmpmeta xmlns:x=\"adobe:ns:meta/\"><rdf:RDF xmlns:rdf=\"" RDF "\">",
            added->size ? added->data : "", copied ? c.end_tags.data : "</rdf:RDF></x:xmpmeta>");
    fwr_bytes_free(&c.text);
    fwr_bytes_free(&c.end_tags);
    fwr_bytes_free(&c.declarations);
    return status == FWR_OK ? fwr_bytes_status(xmp) : status;
}
