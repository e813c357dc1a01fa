file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
fwr_sources(${sources})
