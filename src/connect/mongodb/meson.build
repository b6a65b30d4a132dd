sources += files(
  'client.c',
  'collection.c',
  'id_order.c',
  'loader.c',
  'lock.c',
  'mongodb.c',
)
