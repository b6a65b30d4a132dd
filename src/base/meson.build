sources += files(
  'arena.c',
  'buffer.c',
  'context.c',
  'error.c',
  'file.c',
  'hash.c',
  'spill.c',
  'workers.c',
)
libraries += dependency('libxxhash').partial_dependency(includes: true)
