sources += files(
  'draft.c',
  'excerpt.c',
  'outline.c',
  'reading.c',
  'sample.c',
  'scoring.c',
  'trees.c',
  'workbench.c',
)
