sources += files(
  'audit.c',
  'columns.c',
  'deal.c',
  'expand.c',
  'groups.c',
  'job.c',
  'load.c',
  'nest.c',
  'render.c',
  'root_ids.c',
  'roots.c',
  'strays.c',
)
