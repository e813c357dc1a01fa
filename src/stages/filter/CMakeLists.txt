fwr_sources(filter.c)
