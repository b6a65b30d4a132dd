sources += files(
  'api.c',
  'call.c',
  'commands.c',
  'declarations.c',
  'help.c',
  'inspect.c',
  'session.c',
)
