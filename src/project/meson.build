sources += files(
  'edit.c',
  'project.c',
  'source_spec.c',
  'workload_spec.c',
)
