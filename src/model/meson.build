sources += files(
  'catalog.c',
  'identity.c',
  'key.c',
  'packed_row.c',
  'source.c',
  'stream.c',
  'table.c',
  'tree.c',
  'value.c',
  'value_read.c',
  'value_write.c',
)
