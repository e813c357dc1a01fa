file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/ffmpeg/repack\\.c$")
fwr_sources(${sources})

include(../stages/filter/Rows.cmake)
fwr_row_sources(ffmpeg/repack.c)

# FFmpeg keeps a pointer to the log callback in ffmpeg/log.c, so the library must never be unloaded.
target_link_options(frameweir_objects INTERFACE LINKER:-z,nodelete)
