sources += files(
  'client.c',
  'collection.c',
  'loader.c',
  'lock.c',
  'mongodb.c',
)
