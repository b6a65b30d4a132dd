sources += files(
  'folder.c',
  'read_documents.c',
)
