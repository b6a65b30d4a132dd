# Each is FOLDER/test_NAME.c, a GLib test program, built as tests/FOLDER-NAME.
unit_tests = [
  'model/value_text',
]

fs = import('fs')
programs = []
foreach unit_test : unit_tests
  programs += executable(
    unit_test.replace('/', '-'),
    fs.parent(unit_test) / 'test_' + fs.name(unit_test) + '.c',
    dependencies: engine_dependency,
    build_by_default: false,
  )
endforeach
alias_target('unit-tests', programs)
