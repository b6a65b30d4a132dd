# Row 0. A folder includes only folders on lower rows: see docs/architecture.md.
subdir('base')
subdir('model')

# Row 1
subdir('format')
subdir('sql')
subdir('connect')

# Row 2
subdir('profile')
subdir('nest')
subdir('verify')
subdir('translate')
subdir('warehouse')
subdir('curate')
subdir('transform')

# Row 3
subdir('cluster')
subdir('design')
subdir('check')

# Row 4
subdir('project')

# Row 5
subdir('run')


# Row 6
subdir('web')
