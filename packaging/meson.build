# Manual pages and completions are written from the program's own tables of commands and options.
manual_writer = executable(
  'write-manual', 'manual/main.c', 'manual/pages.c', 'manual/completions.c', dependencies: core,
)
custom_target(
  output: 'man1', command: [manual_writer, 'pages', '@OUTPUT@'], install: true, install_dir: get_option('mandir'),
)
# Debian's zsh looks in vendor-completions only under /usr.
zsh_folder = get_option('prefix') == '/usr' ? 'vendor-completions' : 'site-functions'
foreach shell, place : {
  'bash': ['culprit', 'bash-completion/completions'],
  'zsh': ['_culprit', 'zsh' / zsh_folder],
  'fish': ['culprit.fish', 'fish/vendor_completions.d'],
}
  custom_target(
    output: place[0], command: [manual_writer, shell, '@OUTPUT@'],
    install: true, install_dir: get_option('datadir') / place[1],
  )
endforeach

foreach alias : ['wpr', 'xperf']
  install_symlink(alias, pointing_to: 'culprit', install_dir: get_option('bindir'))
endforeach
install_data('culprit-ring.service', install_dir: 'lib/systemd/system')
install_data('../README.md', '../CHANGELOG.md', '../LICENSE', install_dir: get_option('datadir') / 'doc/culprit')
install_subdir('../docs', install_dir: get_option('datadir') / 'doc/culprit')

# One static file with the recording commands. Its own registry names fewer commands, so the linker leaves the
# rest behind, and the files in recorder/ are linked in place of those that need large libraries.
recorder_sources = run_command(python, files('../tools/sources.py'), 'list', 'recorder', check: true)
recorder_inputs = []
foreach source : recorder_sources.stdout().split()
  recorder_inputs += meson.project_source_root() / source
endforeach
executable(
  'culprit-record',
  '../src/cli/main.c', 'recorder/left_out.c', 'recorder/accounts.c',
  custom_target(input: recorder_inputs, output: 'recorder_registry.c', command: write_registry),
  include_directories: includes,
  link_with: library,
  link_args: [
    '-static', '-Wl,--gc-sections', '-lbpf', '-ltraceevent', '-ldw', '-lelf', '-liberty', '-lpcre2-8', '-lutf8proc',
    '-lexpat', '-lzstd', '-lz', '-llzma', '-lbz2', '-lm',
  ],
  build_by_default: false,
)
