sources += files(
  'json_write.c',
)
