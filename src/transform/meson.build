sources += files(
  'aggregate.c',
  'align.c',
  'call_sites.c',
  'chain.c',
  'codes.c',
  'combine.c',
  'computing.c',
  'datasets.c',
  'embedded.c',
  'embedded_forms.c',
  'embedded_indexes.c',
  'embedded_print.c',
  'failures.c',
  'file_writer.c',
  'filter.c',
  'fold.c',
  'javascript.c',
  'javascript_values.c',
  'join.c',
  'leaders.c',
  'map.c',
  'mapping.c',
  'native.c',
  'origin.c',
  'outlet.c',
  'padding.c',
  'projection.c',
  'prune.c',
  'query.c',
  'ranks.c',
  'reduce.c',
  'row_text.c',
  'runs.c',
  'select_rows.c',
  'shortcuts.c',
  'sort.c',
  'spec.c',
  'stash.c',
)

# Duktape is built from its packaged source: see duktape_options.h. It is not ours to check.
duktape_folder = get_option('duktape_source')
if not import('fs').exists(duktape_folder / 'duktape.c')
  error('duktape.c is not in ' + duktape_folder + ': install duktape-dev, or set -Dduktape_source')
endif
duktape_headers = include_directories(duktape_folder, is_system: true)
duktape = static_library(
  'duktape',
  duktape_folder / 'duktape.c',
  c_args: [
    ['-include', meson.current_source_dir() / 'duktape_options.h', '-w', '-g0'],
    get_option('b_sanitize') == 'none' ? [] : ['-fno-sanitize=all', '-O0'],
  ],
  include_directories: duktape_headers,
  pic: true,
)
libraries += declare_dependency(link_with: duktape, include_directories: duktape_headers)
