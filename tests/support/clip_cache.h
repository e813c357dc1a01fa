/* Runs `ffmpeg` to make a file, and caches generated clips by their command. */
#ifndef TESTS_SUPPORT_CLIP_CACHE_H
#define TESTS_SUPPORT_CLIP_CACHE_H

/* Writes the scratch file `name` with `ffmpeg ARGUMENTS name`, which must succeed, and returns its
 * path. The file is the caller's own copy, and may be changed.
 *
 * A single output file whose inputs are all `-f lavfi` is cached, keyed by the arguments, the
 * extension and FFmpeg's version. Test programs that run in parallel share the cache, which is in
 * FWR_TEST_CLIPS (default: tests/clips in the build directory) and may be deleted between runs. */
const char *test_ffmpeg_output(const char *name, const char *arguments);

#endif
