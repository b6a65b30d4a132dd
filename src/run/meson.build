sources += files(
  'api.c',
  'call.c',
  'commands.c',
  'declarations.c',
  'help.c',
  'session.c',
)
