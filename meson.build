project(
  'transvase',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'optimization=2', 'debug=true', 'libdir=lib'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-Wshadow',
  '-Wformat=2',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wvla',
  '-Wno-missing-field-initializers',
  '-fno-semantic-interposition',
  language: 'c',
)

includes = include_directories('src', 'include')
glib = dependency('glib-2.0', version: '>=2.68', include_type: 'system')

# Each folder adds its files, and the libraries that only it needs.
sources = []
libraries = [glib, dependency('threads'), cc.find_library('m')]
late_libraries = {}
config = configuration_data()
config.set_quoted('TV_VERSION', meson.project_version())
subdir('src')
if microhttpd.found()
  subdir('web')
endif
configure_file(output: 'config.h', configuration: config)

# See src/base/late_symbol.h. Elsewhere, these libraries are linked as usual.
foreach name, library : late_libraries
  path = library.get_variable(pkgconfig: 'libdir', default_value: '') / 'lib' + name + '.so'
  if host_machine.cpu_family() == 'x86_64' and import('fs').exists(path)
    sources += custom_target(
      output: name + '-stubs.s',
      command: [files('scripts/late-stubs'), path, '@OUTPUT@'],
    )
  endif
endforeach

engine = static_library(
  'transvase-engine',
  sources,
  include_directories: includes,
  dependencies: libraries,
  pic: true,
)
engine_dependency = declare_dependency(
  link_with: engine,
  include_directories: includes,
  dependencies: libraries,
)

program = executable(
  'transvase',
  'src/cli/main.c',
  'src/cli/mongoc_start.c',
  'src/cli/progress.c',
  page_sources,
  dependencies: [engine_dependency, microhttpd],
  install: true,
)

exports = meson.current_source_dir() / 'src/run/exports.map'
shared_library(
  'transvase',
  link_whole: engine,
  dependencies: libraries,
  link_args: '-Wl,--version-script=' + exports,
  link_depends: exports,
  version: meson.project_version(),
  install: true,
)
install_headers('include/transvase.h')
import('pkgconfig').generate(
  name: 'transvase',
  description: 'Pours relational data into a new shape',
  libraries: ['-L${libdir}', '-ltransvase'],
)

subdir('packaging')
subdir('tests')
