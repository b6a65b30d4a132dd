sources += files(
  'csv_convert.c',
  'csv_dialect.c',
  'csv_guess.c',
  'csv_options.c',
  'csv_spelling.c',
  'csv_split.c',
  'csv_vector.c',
  'csv_write.c',
  'utf8.c',
  'bson_write.c',
  'json_nested.c',
  'json_keys.c',
  'json_records.c',
  'json_schema.c',
  'json_syntax.c',
  'json_write.c',
  'report_value.c',
)

sources += files(
  'schema_text.c',
  'yaml.c',
  'yaml_parse.c',
  'yaml_write.c',
)
libraries += dependency('yaml-0.1')
libraries += dependency('yajl')
