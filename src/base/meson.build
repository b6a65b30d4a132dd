sources += files(
  'arena.c',
  'buffer.c',
  'context.c',
  'error.c',
  'file.c',
  'hash.c',
  'json.c',
  'late_symbol.c',
  'report.c',
  'spill.c',
  'text.c',
  'workers.c',
)
libraries += dependency('libxxhash').partial_dependency(includes: true)
libraries += dependency('jansson', include_type: 'system')
