fwr_sources(host.c)
