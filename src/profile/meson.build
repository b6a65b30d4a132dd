sources += files('infer.c', 'infer_key.c', 'infer_link.c', 'measure.c', 'name_index.c', 'naming.c', 'tally.c', )
