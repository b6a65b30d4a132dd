sources += files(
  'connection.c',
  'database.c',
  'describe.c',
  'loader.c',
  'rows.c',
  'scan.c',
  'snapshot.c',
  'source.c',
  'statement.c',
)
