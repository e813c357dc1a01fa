fwr_sources(absent.c)
