# What is installed besides the program and the library.
data = get_option('datadir')

custom_target(
  'manual',
  output: ['transvase.1', 'transvase.bash', '_transvase', 'transvase.fish'],
  command: [files('generate'), program, '@OUTPUT@'],
  depend_files: files('command_table.py', 'completions.py', 'man_page.py'),
  env: {'PYTHONDONTWRITEBYTECODE': '1'},
  install: true,
  install_dir: [
    get_option('mandir') / 'man1',
    data / 'bash-completion/completions',
    data / (get_option('prefix') == '/usr' ? 'zsh/vendor-completions' : 'zsh/site-functions'),
    data / 'fish/vendor_completions.d',
  ],
)

manual = data / 'doc/transvase'
install_data('../README.md', '../CHANGELOG.md', '../CONTRIBUTING.md', '../LICENSE', install_dir: manual)
install_subdir('../docs', install_dir: manual / 'docs', strip_directory: true)
install_subdir('../examples', install_dir: manual / 'examples', strip_directory: true)
