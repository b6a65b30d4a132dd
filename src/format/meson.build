sources += files(
  'json_write.c',
  'report_value.c',
)
