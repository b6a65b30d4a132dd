sources += files('infer.c', 'infer_key.c', 'infer_link.c', 'measure.c', 'naming.c', 'tally.c', )
