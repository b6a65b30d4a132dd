sources += files(
  'csv_foot.c',
  'csv_rows.c',
  'csv_scan.c',
  'csv_table.c',
  'data_file.c',
  'ddl.c',
  'files.c',
  'json_file.c',
  'json_table.c',
  'schema.c',
)
