sources += files(
  'connection.c',
  'database.c',
  'decode.c',
  'describe.c',
  'driver.c',
  'encode.c',
  'loader.c',
  'query.c',
  'rows.c',
  'scan.c',
  'snapshot.c',
  'types.c',
)
