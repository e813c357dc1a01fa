file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
fwr_sources(${sources})

# FFmpeg keeps a pointer to the log callback in ffmpeg/log.c, so the library must never be unloaded.
target_link_options(frameweir_objects INTERFACE LINKER:-z,nodelete)
