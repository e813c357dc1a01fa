file(GLOB sources CONFIGURE_DEPENDS *.c)
fwr_sources(${sources})
