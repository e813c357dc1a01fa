/* Configures an FFmpeg muxer, and finds out with a dry run which streams it accepts. */
#include "media/output/mux_streams.h"

#include "media/ffmpeg/attachments.h"
#include "media/ffmpeg/avio_output.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/options.h"
#include "media/ffmpeg/pixfmt.h"
#include "media/metadata/ambisonic.h"
#include "media/metadata/tags.h"
#include "media/metadata/video_metadata.h"
#include "media/output/ambisonic_codec.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>

#include <math.h>

/* In microseconds of video. The first two together are the most that a killed process loses. */
enum {
    FRAGMENT_TIME = 500000,
    INTERLEAVE_TIME = 250000,
    LIVE_FRAGMENT_TIME = 100000,
    MIN_INTERLEAVE_TIME = 1 /* to FFmpeg, zero means no limit */
};

enum {
    LIST_SIZE = 512,
    PROMPT_START = 100000 /* microseconds, within which audio starts with the video */
};

static fwr_status add_video_stream(const fwr_mux_streams *streams, AVFormatContext *format) {
    const fwr_container *container = streams->container;
    const fwr_video *video = streams->video;
    AVStream *stream = avformat_new_stream(format, NULL);

    if (!stream || avcodec_parameters_copy(stream->codecpar, streams->codec) < 0)
        return fwr_out_of_memory();

    /* Formats with a fixed rate take it from the time base. */
    stream->avg_frame_rate = fwr_rational_to_av(video->frame_rate);
    stream->time_base = container->mp4 || container->format->flags & AVFMT_VARIABLE_FPS
                            ? fwr_rational_to_av(video->time_base)
                            : av_inv_q(stream->avg_frame_rate);
    /* MP4 holds the time between two frames in 31 bits, which in nanoseconds is two seconds. */
    if (container->mp4 && stream->time_base.den > AV_TIME_BASE)
        stream->time_base = AV_TIME_BASE_Q;
    stream->sample_aspect_ratio = streams->codec->sample_aspect_ratio;
    stream->codecpar->codec_tag = 0;

    /* Apple's players refuse FFmpeg's default, "hev1". */
    if (container->mp4 && streams->codec->codec_id == AV_CODEC_ID_HEVC)
        stream->codecpar->codec_tag = MKTAG('h', 'v', 'c', '1');
    return fwr_video_metadata_set(format, container, video);
}

/* Tags may name people and devices, so they stay out of network streams and playlists. A part has
 * them in its record. */
const fwr_tags *fwr_mux_streams_tags(const fwr_mux_streams *streams) {
    const fwr_source_info *info = streams->video->source_info;
    const bool published =
        streams->container->is_url || streams->container->format->flags & AVFMT_NOFILE;

    return info && !published && !streams->comment ? &info->tags : NULL;
}

const fwr_gps_track *fwr_mux_streams_gps(const fwr_mux_streams *streams) {
    const fwr_source_info *info = streams->video->source_info;

    return info && fwr_gps_count(&info->gps) && !info->gps_by_capture_time &&
                   !streams->container->omits_location
               ? &info->gps
               : NULL;
}

static bool takes_attachments(const fwr_mux_streams *streams) {
    return fwr_mux_streams_tags(streams) && !streams->container->omits_location;
}

const fwr_track_info *fwr_mux_streams_ambisonic(const fwr_mux_streams *streams, int track) {
    const fwr_track_info *info = fwr_audio_output_source(streams->tracks[track])->info;
    const int channels = fwr_audio_output_codec(streams->tracks[track])->ch_layout.nb_channels;

    return fwr_ambisonic_has_channels(info, channels) ? info : NULL;
}

static fwr_status add_stream(const fwr_mux_streams *streams, const fwr_audio_output *track,
                             AVFormatContext *format) {
    const fwr_track_info *info = fwr_audio_output_source(track)->info;
    AVStream *stream = avformat_new_stream(format, NULL);

    if (!stream || avcodec_parameters_copy(stream->codecpar, fwr_audio_output_codec(track)) < 0)
        return fwr_out_of_memory();
    stream->time_base = fwr_audio_output_time_base(track);
    stream->disposition = info->disposition;

    for (const AVDictionaryEntry *tag = NULL; (tag = fwr_options_next(info->tags, tag));) {
        if ((fwr_mux_streams_tags(streams) || av_match_name(tag->key, "language")) &&
            av_dict_set(&stream->metadata, tag->key, tag->value, 0) < 0)
            return fwr_out_of_memory();
    }
    return FWR_OK;
}

fwr_status fwr_mux_streams_add_attachments(const fwr_mux_streams *streams,
                                           AVFormatContext *format) {
    return takes_attachments(streams)
               ? fwr_attachments_add_streams(&streams->video->source_info->attachments,
                                             streams->container, format)
               : FWR_OK;
}

fwr_status fwr_mux_streams_alloc_context(const fwr_mux_streams *streams, int count,
                                         AVFormatContext **format) {
    if (avformat_alloc_output_context2(format, streams->container->format, NULL, "") < 0)
        return fwr_out_of_memory();

    /* For spherical metadata in MP4, and for 10 bits in Y4M. */
    (*format)->strict_std_compliance = FF_COMPLIANCE_UNOFFICIAL;
    FWR_TRY(add_video_stream(streams, *format));
    if (streams->comment && av_dict_set(&(*format)->metadata, "comment", streams->comment, 0) < 0)
        return fwr_out_of_memory();
    for (int i = 1; i < count; i++)
        FWR_TRY(add_stream(streams, streams->tracks[i], *format));

    const fwr_tags *tags = fwr_mux_streams_tags(streams);
    return tags ? fwr_tags_write(tags, streams->container, streams->end, *format) : FWR_OK;
}

int fwr_mux_streams_write_header(const fwr_mux_streams *streams, AVFormatContext *format) {
    const char *muxer = format->oformat->name;
    AVDictionary *options = NULL;

    format->flush_packets = 1;
    format->max_interleave_delta = streams->live ? MIN_INTERLEAVE_TIME : INTERLEAVE_TIME;
    if (streams->container->mp4) {
        /* delay_moov lets the moov box give each track's start time. */
        av_opt_set(format->priv_data, "movflags", "+delay_moov+skip_trailer", 0);
        av_opt_set_int(format->priv_data, "frag_duration",
                       streams->live ? LIVE_FRAGMENT_TIME : FRAGMENT_TIME, 0);
    } else if (av_match_name(muxer, "matroska,webm")) {
        av_opt_set_int(format->priv_data, "cluster_time_limit",
                       streams->live ? 0 : FRAGMENT_TIME / 1000, 0);
    } else if (av_match_name(muxer, "flv") && !format->pb->seekable) {
        av_opt_set(format->priv_data, "flvflags", "+no_duration_filesize", 0);
    } else if (av_match_name(muxer, "mpegts") && streams->live) {
        av_opt_set_int(format->priv_data, "pes_payload_size", 0, 0);
    }

    int code = av_dict_copy(&options, streams->options, 0);
    if (code >= 0)
        code = avformat_write_header(format, &options);
    av_dict_free(&options);
    return code;
}

/* Writes the header to a null output. FWR_ERR_USAGE, with FFmpeg's reason, if the muxer rejects the
 * streams. */
static fwr_status dry_run(const fwr_mux_streams *streams) {
    fwr_avio_output null_output = {.buffer_from = INT64_MAX};
    AVFormatContext *format = NULL;

    /* Such a muxer opens its URL itself, so it cannot be tried without side effects. */
    if (streams->container->format->flags & AVFMT_NOFILE)
        return FWR_OK;

    fwr_status status = fwr_mux_streams_alloc_context(streams, streams->count, &format);
    if (status == FWR_OK)
        status = fwr_avio_output_open(&null_output, true, true);
    if (status == FWR_OK) {
        fwr_av_clear_error();
        format->pb = null_output.io;
        if (streams->container->is_url)
            null_output.io->max_packet_size = 1472; /* RTP requires one */

        const int code = fwr_mux_streams_write_header(streams, format);
        if (code < 0)
            status = fwr_fail(code == AVERROR(ENOMEM) ? FWR_ERR_MEMORY : FWR_ERR_USAGE, "%s",
                              fwr_av_error(code));
        else if (streams->container->is_url)
            av_write_trailer(format); /* RTP frees its inner muxers only here */
    }
    avformat_free_context(format);
    fwr_avio_output_close(&null_output);
    return status;
}

static fwr_status try_track(fwr_mux_streams *streams, const fwr_audio_source *source,
                            const fwr_audio_encoding *encoding) {
    FWR_TRY(fwr_audio_output_open(source, streams->container, encoding,
                                  &streams->tracks[streams->count]));
    streams->count++;

    const fwr_status status = dry_run(streams);
    if (status != FWR_OK)
        fwr_audio_output_close(streams->tracks[--streams->count]);
    return status;
}

/* That of the track that was added last. */
static const AVCodecParameters *added_codec(const fwr_mux_streams *streams) {
    return fwr_audio_output_codec(streams->tracks[streams->count - 1]);
}

static bool is_downmixed(const fwr_mux_streams *streams, const fwr_audio_source *source) {
    return added_codec(streams)->ch_layout.nb_channels < source->codec->ch_layout.nb_channels;
}

/* Transcodes an ambisonic track, and turns it if there are `views`. It becomes stereo only if no
 * codec keeps its channels unmixed. */
static fwr_status try_ambisonic_codecs(fwr_mux_streams *streams, const fwr_audio_source *source,
                                       const fwr_view_history *views) {
    enum AVCodecID codecs[FWR_MAX_AMBISONIC_CODECS];
    const int count =
        fwr_ambisonic_codecs(streams->container, source->codec, views != NULL, codecs);
    fwr_audio_encoding encoding = {.views = views};

    for (int i = 0; i < count; i++) {
        encoding.codec = codecs[i];

        const fwr_status status = try_track(streams, source, &encoding);
        if (status == FWR_ERR_MEMORY || (status == FWR_OK && !is_downmixed(streams, source)))
            return status;
        if (status == FWR_OK)
            fwr_audio_output_close(streams->tracks[--streams->count]);
    }

    encoding.codec = streams->container->audio_codec;
    encoding.stereo = true;

    const fwr_status status = try_track(streams, source, &encoding);
    return status == FWR_OK || status == FWR_ERR_MEMORY ? status : FWR_ERR_UNSUPPORTED;
}

static fwr_status try_transcoding(fwr_mux_streams *streams, const fwr_audio_source *source) {
    const fwr_status status =
        source->info->sa3d_size ? try_ambisonic_codecs(streams, source, NULL) : FWR_ERR_UNSUPPORTED;

    if (status != FWR_ERR_UNSUPPORTED)
        return status;
    return try_track(streams, source,
                     &(fwr_audio_encoding){.codec = streams->container->audio_codec});
}

/* For an ambisonic track under a turned picture. FWR_ERR_UNSUPPORTED, after logging why, if it is
 * not to turn or cannot. */
static fwr_status add_rotated_audio(fwr_mux_streams *streams, const fwr_audio_source *source) {
    fwr_sound_field field;

    if (streams->copy_ambisonics) {
        fwr_notice(
            streams->log,
            "the ambisonic audio of %s does not turn with the view in %s, as it is to be copied",
            source->name, streams->name);
        return FWR_ERR_UNSUPPORTED;
    }
    if (!fwr_ambisonic_sound_field(source->info, &field)) {
        fwr_warn(streams->log,
                 "the ambisonic audio of %s does not turn with the view, as its SA3D box "
                 "describes no full sphere in ACN and SN3D; convert it to AmbiX",
                 source->name);
        return FWR_ERR_UNSUPPORTED;
    }

    const fwr_status status = try_ambisonic_codecs(streams, source, streams->views);
    if (status == FWR_ERR_UNSUPPORTED)
        fwr_warn(streams->log,
                 "the ambisonic audio of %s does not turn with the view in %s, since %s",
                 source->name, streams->name, fwr_last_error());
    FWR_TRY(status);

    const enum AVCodecID codec = added_codec(streams)->codec_id;
    const bool turns_lossy =
        fwr_audio_codec_is_lossless(source->codec->codec_id) && !fwr_audio_codec_is_lossless(codec);
    fwr_notice(streams->log,
               "re-encoding the ambisonic audio of %s as %s%s, to turn it with the view%s",
               source->name, avcodec_get_name(codec),
               is_downmixed(streams, source) ? ", mixed down to stereo" : "",
               turns_lossy ? "; .mov and .mkv keep it lossless" : "");
    return FWR_OK;
}

/* An MP4's first fragment waits for a packet of every track, and AC-3 is described by its first.
 * FWR_END for a track that has none, and FWR_ERR_UNSUPPORTED for further AC-3 that may be late.
 * Parts need the same tracks, whatever their range holds. */
static fwr_status check_start(fwr_mux_streams *streams, const fwr_audio_source *source) {
    const bool must_be_prompt = !source->main && (source->codec->codec_id == AV_CODEC_ID_AC3 ||
                                                  source->codec->codec_id == AV_CODEC_ID_EAC3);
    const fwr_status status =
        streams->comment ? FWR_TIMEOUT
                         : fwr_audio_output_peek(streams->tracks[streams->count - 1], PROMPT_START);

    return status != FWR_TIMEOUT ? status : must_be_prompt ? FWR_ERR_UNSUPPORTED : FWR_OK;
}

static fwr_status add_audio(fwr_mux_streams *streams, const fwr_audio_source *source) {
    const fwr_container *container = streams->container;
    const enum AVCodecID codec = source->codec->codec_id;
    const bool stretched = source->info->stretch != 0;
    fwr_status status = source->info->sa3d_size && fwr_is_turned(streams->video)
                            ? add_rotated_audio(streams, source)
                            : FWR_ERR_UNSUPPORTED;

    if (status != FWR_ERR_UNSUPPORTED)
        return status;
    if (!stretched && fwr_container_supports_audio(container, source->codec))
        status = try_track(streams, source, NULL);
    if (status == FWR_OK && container->mp4 && (status = check_start(streams, source)) != FWR_OK) {
        fwr_audio_output_close(streams->tracks[--streams->count]);
        if (status != FWR_ERR_UNSUPPORTED)
            return status == FWR_END ? FWR_OK : status;
    }
    if (status == FWR_OK || status == FWR_ERR_MEMORY)
        return status;

    status = try_transcoding(streams, source);
    if (status == FWR_OK && stretched)
        fwr_notice(streams->log, "re-encoding the audio of %s as %s%s, to correct its drift",
                   source->name, avcodec_get_name(added_codec(streams)->codec_id),
                   is_downmixed(streams, source) ? ", mixed down to stereo" : "");
    else if (status == FWR_OK)
        fwr_notice(
            streams->log, "re-encoding the audio of %s as %s%s, since %s does not take %s",
            source->name, avcodec_get_name(added_codec(streams)->codec_id),
            is_downmixed(streams, source) ? ", mixed down to stereo" : "", container->extension,
            codec == added_codec(streams)->codec_id ? "it in this form" : avcodec_get_name(codec));
    else if (!source->main || streams->count > 1)
        streams->lost_audio++;
    else if (status != FWR_ERR_MEMORY)
        fwr_warn(streams->log, "%s gets no audio, since %s does not take %s and %s; write .mkv",
                 streams->name, container->extension, avcodec_get_name(codec), fwr_last_error());
    return status == FWR_ERR_MEMORY ? status : FWR_OK;
}

static fwr_status add_track(fwr_mux_streams *streams, const fwr_audio_source *source) {
    const fwr_container *container = streams->container;

    if (source->codec->codec_type == AVMEDIA_TYPE_SUBTITLE) {
        /* Drones write their position in text subtitles. */
        const AVCodecDescriptor *codec = avcodec_descriptor_get(source->codec->codec_id);

        if (container->omits_location && codec && codec->props & AV_CODEC_PROP_TEXT_SUB) {
            streams->withheld_subtitles++;
            return FWR_OK;
        }

        const fwr_status status = try_track(streams, source, NULL);

        streams->lost_subtitles += status != FWR_OK;
        return status == FWR_ERR_MEMORY ? status : FWR_OK;
    }

    /* FLV's players and RTMP servers know one audio track. */
    if (container->audio_codec == AV_CODEC_ID_NONE ||
        (!source->main && av_match_name(container->format->name, "flv")))
        streams->lost_audio++;
    else
        FWR_TRY(add_audio(streams, source));
    streams->first_subtitle = streams->count;
    return FWR_OK;
}

/* The protocols' options are children of AVIOContext's class, which is a child of
 * AVFormatContext's. */
static fwr_status check_options(const fwr_mux_streams *streams) {
    const AVClass *generic = avformat_get_class(),
                  *private_class = streams->container->format->priv_class;
    const int flags = AV_OPT_SEARCH_FAKE_OBJ | AV_OPT_SEARCH_CHILDREN;

    for (const AVDictionaryEntry *entry = NULL;
         (entry = fwr_options_next(streams->options, entry));) {
        if (!(private_class && av_opt_find(&private_class, entry->key, NULL, 0, flags)) &&
            !av_opt_find(&generic, entry->key, NULL, 0,
                         streams->container->is_url ? flags : AV_OPT_SEARCH_FAKE_OBJ))
            return fwr_fail(FWR_ERR_USAGE,
                            "%s: there is no format option \"%s\"; `ffmpeg -h muxer=%s` lists them",
                            streams->name, entry->key, streams->container->format->name);
    }
    return FWR_OK;
}

fwr_status fwr_mux_streams_negotiate(fwr_mux_streams *streams, const fwr_audio_source *sources) {
    streams->count = streams->first_subtitle = 1;
    streams->end = INT64_MAX;
    FWR_TRY(check_options(streams));

    const fwr_status status = dry_run(streams);
    if (status == FWR_ERR_USAGE)
        return fwr_fail(status, "%s: a %s file cannot hold this %s video: %s; %s", streams->name,
                        streams->container->extension, avcodec_get_name(streams->codec->codec_id),
                        fwr_last_error(),
                        streams->options ? "check the format's options" : "write .mkv or .mov");
    FWR_TRY(status);
    for (; sources && sources->codec; sources++)
        FWR_TRY(add_track(streams, sources));
    return FWR_OK;
}

static void list_tracks(char list[LIST_SIZE], int count, const char *kind, const char *reason) {
    if (count)
        av_strlcatf(list, LIST_SIZE, "%s%d %s track%s%s", list[0] ? ", " : "", count, kind,
                    count > 1 ? "s" : "", reason);
}

/* Those that the container could hold are left out where the tags are. */
static void list_attachments(const fwr_mux_streams *streams, bool finalized, bool could_hold,
                             char list[LIST_SIZE]) {
    const fwr_container *container = streams->container;
    const fwr_source_info *info = streams->video->source_info;
    int covers = 0, files = 0;

    if (!info || (could_hold && takes_attachments(streams)))
        return;
    for (int i = 0; i < info->attachments.count; i++) {
        const fwr_attachment *attachment = &info->attachments.items[i];

        if (could_hold == (fwr_container_holds_attachment(container, attachment) &&
                           (finalized || !container->mp4)))
            ++*(fwr_attachment_is_cover(attachment) ? &covers : &files);
    }
    if (covers)
        av_strlcatf(list, LIST_SIZE, "%sthe cover art", list[0] ? ", " : "");
    if (files)
        av_strlcatf(list, LIST_SIZE, "%s%d attachment%s", list[0] ? ", " : "", files,
                    files > 1 ? "s" : "");
}

static bool loses_ambisonics(const fwr_mux_streams *streams, int track, bool finalized) {
    const fwr_track_info *info = fwr_audio_output_source(streams->tracks[track])->info;
    const bool opus = fwr_audio_output_codec(streams->tracks[track])->codec_id == AV_CODEC_ID_OPUS;

    return info->sa3d_size && !(fwr_mux_streams_ambisonic(streams, track) &&
                                (finalized || (opus && fwr_ambisonic_is_ambix(info))));
}

void fwr_mux_streams_log_lost(const fwr_mux_streams *streams, bool finalized) {
    const fwr_container *container = streams->container;
    const fwr_video *video = streams->video;
    const fwr_source_info *info = video->source_info;
    const fwr_tags *tags = fwr_mux_streams_tags(streams);
    const bool fragmented = container->mp4 && !finalized;
    char list[LIST_SIZE] = "";
    bool ambisonics = false;

    /* Y4M is asked for to get the bare frames. */
    if (av_match_name(container->format->name, "yuv4mpegpipe"))
        return;

    if (info) {
        list_tracks(list, info->unread_audio, "audio", " that cannot be read");
        list_tracks(list, info->unread_subtitles, "subtitle", " that cannot be read");
        list_tracks(list, info->unread_data, "data",
                    finalized && fwr_mux_streams_gps(streams) ? " but for the GPS fixes" : "");
        if (info->gps_by_capture_time && !container->omits_location)
            av_strlcatf(list, LIST_SIZE, "%sthe photographs' positions", list[0] ? ", " : "");
    }
    list_attachments(streams, finalized, true, list);
    list_tracks(list, streams->withheld_subtitles, "subtitle", " that may hold a GPS location");

    const size_t unread = strlen(list);
    list_tracks(list, streams->lost_audio, "audio", "");
    list_tracks(
        list, streams->lost_subtitles + (fragmented ? streams->count - streams->first_subtitle : 0),
        "subtitle", "");
    for (int i = 1; i < streams->first_subtitle; i++)
        ambisonics |= loses_ambisonics(streams, i, finalized);
    if (ambisonics && !streams->comment)
        av_strlcatf(list, LIST_SIZE, "%sthe ambisonic layout", list[0] ? ", " : "");
    if (fwr_mux_streams_gps(streams) && !finalized && !streams->comment)
        av_strlcatf(list, LIST_SIZE, "%sthe GPS track", list[0] ? ", " : "");
    if (video->stereo.packing && !fwr_video_metadata_holds_stereo(container, video->stereo))
        av_strlcatf(list, LIST_SIZE, "%sthe stereo layout", list[0] ? ", " : "");
    list_attachments(streams, finalized, false, list);
    if (tags)
        fwr_tags_list_lost(tags, container, finalized, list, LIST_SIZE);

    if (list[unread])
        fwr_notice(streams->log, "%s leaves out %s, which %s%s cannot hold", streams->name, list,
                   fragmented ? "fragmented " : "", container->extension);
    else if (unread)
        fwr_notice(streams->log, "%s leaves out %s", streams->name, list);
}

void fwr_mux_streams_log_clipping(const fwr_mux_streams *streams) {
    for (int i = 1; i < streams->first_subtitle; i++) {
        const double peak = fwr_audio_output_clipped_peak(streams->tracks[i]);

        if (peak > 0)
            fwr_warn(streams->log,
                     "the audio in %s is clipped, as its sound field came to peak %.1f dB past "
                     "full scale; lower the input's level",
                     streams->name, 20 * log10(peak));
    }
}
