# A connector's folder is built only if its library is found, and config.h tells the code which.
connectors = {
  'postgresql': 'libpq',
  'mysql': 'libmariadb',
  'odbc': 'odbc',
  'mongodb': 'libmongoc-1.0',
  'hbase': 'libcurl',
}
late_names = {
  'postgresql': 'pq',
  'mysql': 'mariadb',
  'odbc': 'odbc',
  'mongodb': 'mongoc-1.0',
  'hbase': 'curl',
}
with = {}
foreach feature, package : connectors
  found = dependency(package, required: get_option(feature), include_type: 'system')
  with += {feature: found.found()}
  config.set10('TV_WITH_' + feature.to_upper(), found.found())
  libraries += found
  if found.found()
    late_libraries += {late_names[feature]: found}
  endif
endforeach

sources += files(
  'password.c',
  'place.c',
  'registry.c',
  'retype.c',
)
subdir('files')
subdir('sqlite')

sources += files(
  'chunk_feed.c',
  'index_spec.c',
  'manifest_record.c',
  'target.c',
)
subdir('folder')
foreach system : ['mongodb', 'hbase']
  if with[system]
    subdir(system)
  endif
endforeach
if with['postgresql']
  subdir('postgres')
endif

sources += files(
  'database.c',
  'database_tables.c',
  'held_rows.c',
  'loader.c',
  'table_writer.c',
)
if with['mysql']
  subdir('mysql')
endif
if with['odbc']
  subdir('odbc')
endif
