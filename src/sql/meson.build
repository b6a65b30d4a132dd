sources += files(
  'quote.c',
)
