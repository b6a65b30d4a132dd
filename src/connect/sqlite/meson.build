libraries += dependency('sqlite3', version: '>=3.37', include_type: 'system')
sources += files(
  'connection.c',
  'database.c',
  'describe.c',
  'driver.c',
  'loader.c',
  'measure.c',
  'rows.c',
  'scan.c',
  'snapshot.c',
  'values.c',
)
