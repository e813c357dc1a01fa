/* Keeps the identities sorted, since an image sequence of outputs may be checked against one of
 * inputs. FFmpeg does not tell which files a playlist names, so its text is parsed here. */
#include "media/input/input_files.h"

#include "base/arith.h"
#include "base/os/file.h"

#include <libavutil/avstring.h>

#include <stdlib.h>

#define BLANKS " \t"

enum {
    MAX_PLAYLISTS = 64, /* that are read, of those that name one another */
    MAX_PLAYLIST_SIZE = 16 << 20,
};

typedef struct search {
    fwr_bytes *files;
    char *playlists[MAX_PLAYLISTS]; /* their paths, as they are found */
    int count;
} search;

static int compare(const void *left, const void *right) {
    return memcmp(left, right, sizeof(fwr_file_id));
}

static void add_file(search *s, const char *path, bool playlist) {
    fwr_file_id id;

    if (!fwr_file_identify(path, &id))
        return;
    fwr_bytes_add(s->files, &id, sizeof id);
    if (playlist && s->count < MAX_PLAYLISTS && fwr_file_kind_of(path) == FWR_FILE_OTHER) {
        s->playlists[s->count] = av_strdup(path);
        s->files->failed |= !s->playlists[s->count++];
    }
}

static void add_playlist_entry(search *s, const char *playlist, const char *name) {
    av_strstart(name, "file:", &name);

    const char *slash = name[0] == '/' ? NULL : strrchr(playlist, '/');
    char *path = av_asprintf("%.*s%s", slash ? (int)(slash + 1 - playlist) : 0, playlist, name);

    if (path)
        add_file(s, path, av_match_ext(path, "m3u8,m3u,ffconcat"));
    s->files->failed |= !path;
    av_free(path);
}

/* HLS has a name on a line of its own or in a tag's URI, and an ffconcat list after "file". */
static void read_line(search *s, const char *playlist, char *line, bool hls) {
    const char *rest = line + strspn(line, BLANKS);
    char *uri = strstr(line, "URI=\"");

    if (hls && uri) {
        uri += strlen("URI=\"");
        uri[strcspn(uri, "\"")] = '\0';
        add_playlist_entry(s, playlist, uri);
    } else if (hls && *rest != '#') {
        add_playlist_entry(s, playlist, rest);
    } else if (!hls && av_strstart(rest, "file", &rest) && strspn(rest, BLANKS)) {
        char *name = av_get_token(&rest, BLANKS);

        if (name)
            add_playlist_entry(s, playlist, name);
        s->files->failed |= !name;
        av_free(name);
    }
}

/* One that cannot be read is left for its demuxer to report. */
static void read_playlist(search *s, const char *path) {
    fwr_infile reader = {0};
    fwr_bytes text = {0};

    if (fwr_infile_open(&reader, path) == FWR_OK && reader.size &&
        fwr_infile_read_range(&reader, 0, FWR_MIN(reader.size, MAX_PLAYLIST_SIZE), &text) ==
            FWR_OK) {
        const bool hls = av_strstart(text.data, "#EXTM3U", NULL);

        for (char *rest = text.data, *line; rest && (line = av_strtok(rest, "\r\n", &rest));)
            read_line(s, path, line, hls);
    }
    s->files->failed |= text.failed;
    fwr_infile_close(&reader);
    fwr_bytes_free(&text);
}

fwr_status fwr_input_files_collect(const fwr_input_container *c, const char *gpx,
                                   fwr_bytes *files) {
    const bool playlist = av_match_name(c->format->name, "concat,hls");
    const char *path = c->path;
    search s = {.files = files};

    /* Standard input has no path. */
    fwr_bytes_add(files, &c->id, sizeof c->id);
    if (gpx)
        add_file(&s, gpx, false);
    if (c->live && c->live->network)
        av_strstart(c->path, "file:", &path);
    if (c->live && c->path)
        add_file(&s, path, playlist);
    for (int i = 0; (path = fwr_input_container_file(c, i)); i++)
        add_file(&s, path, playlist);

    for (int i = 0; i < s.count; i++) {
        if (s.playlists[i])
            read_playlist(&s, s.playlists[i]);
        av_free(s.playlists[i]);
    }
    FWR_TRY(fwr_bytes_status(files));
    qsort(files->data, files->size / sizeof(fwr_file_id), sizeof(fwr_file_id), compare);
    return FWR_OK;
}

bool fwr_input_files_contain(const fwr_bytes *files, const char *path) {
    fwr_file_id id;

    return fwr_file_identify(path, &id) &&
           bsearch(&id, files->data, files->size / sizeof id, sizeof id, compare);
}
