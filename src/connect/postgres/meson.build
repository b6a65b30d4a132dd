sources += files(
  'connection.c',
  'decode.c',
  'describe.c',
  'driver.c',
  'query.c',
  'rows.c',
  'scan.c',
  'snapshot.c',
  'types.c',
)
