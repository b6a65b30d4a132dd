sources += files(
  'draft.c',
  'outline.c',
  'sample.c',
  'scoring.c',
  'trees.c',
  'workbench.c',
)
