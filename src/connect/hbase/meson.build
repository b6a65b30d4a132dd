sources += files(
  'cell_set.c',
  'hbase.c',
  'rest.c',
)
