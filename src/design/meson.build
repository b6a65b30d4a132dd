sources += files('default_schema.c')
