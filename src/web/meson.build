# The server is part of the program, and not of the library.
microhttpd = dependency('libmicrohttpd', required: get_option('page'), include_type: 'system')
config.set10('TV_WITH_PAGE', microhttpd.found())
page_sources = []
if microhttpd.found()
  late_libraries += {'microhttpd': microhttpd}
  page_sources += files('jobs.c', 'server.c')
endif
