sources += files(
  'aggregate.c',
  'embedded.c',
  'embedded_call.c',
  'embedded_print.c',
  'projection.c',
  'query.c',
  'store.c',
)
