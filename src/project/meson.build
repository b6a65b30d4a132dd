sources += files(
  'cluster_spec.c',
  'comments.c',
  'design_edit.c',
  'workload_edit.c',
  'curation_spec.c',
  'edit.c',
  'project.c',
  'source_spec.c',
  'transform_spec.c',
  'warehouse_spec.c',
  'workload_spec.c',
)
