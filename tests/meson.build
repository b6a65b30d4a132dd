# Each is FOLDER/test_NAME.c, a GLib test program, built as tests/FOLDER-NAME.
unit_tests = [
  'base/report',
  'check/faults',
  'connect/database',
  'connect/place',
  'format/csv_split',
  'model/value_text',
  'verify/decode',
  'sql/formula',
  'sql/plan',
  'project/edit',
  'run/api',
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
programs += executable(
  'connect-probe',
  'connect/probe.c',
  dependencies: engine_dependency,
  build_by_default: false,
)
programs += executable(
  'connect-write-table',
  'connect/write_table.c',
  dependencies: engine_dependency,
  build_by_default: false,
)
programs += shared_module('fault-shim', 'fault_shim.c', build_by_default: false)
alias_target('unit-tests', programs)

# Every fuzz/fuzz_NAME.c is a libFuzzer program. Only `make fuzz` can link them, but every build
# folder knows how to compile them, which the linter needs.
fuzzers = []
foreach source : run_command('find', 'fuzz', '-name', 'fuzz_*.c', check: true).stdout().split()
  fuzzers += executable(
    fs.stem(source),
    source,
    dependencies: engine_dependency,
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endforeach
alias_target('fuzzers', fuzzers)

# The tests build this plug-in as its users would. It is declared so that lint can check it.
shared_module(
  'names',
  '../examples/people/names.c',
  include_directories: includes,
  build_by_default: false,
)
