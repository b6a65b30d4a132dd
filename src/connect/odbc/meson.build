sources += files(
  'describe.c',
  'driver.c',
  'rows.c',
  'scan.c',
)
