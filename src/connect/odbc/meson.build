sources += files(
  'describe.c',
  'driver.c',
  'quirks.c',
  'rows.c',
  'scan.c',
  'tagged.c',
)
