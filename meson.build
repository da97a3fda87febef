project(
  'culprit', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['c_std=gnu17', 'warning_level=2', 'optimization=2', 'debug=true'],
)

cc = meson.get_compiler('c')
fs = import('fs')
python = find_program('python3')
platform = host_machine.system()

add_project_arguments(
  '-D_GNU_SOURCE', '-DPCRE2_CODE_UNIT_WIDTH=8', '-DCULPRIT_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat-security', '-Wvla',
  '-Wno-missing-field-initializers', '-Wno-unused-parameter', '-fstack-protector-strong',
  '-ffunction-sections', '-fdata-sections', # so that the static recorder drops what it does not use
  '-ftree-vectorize', # at plain -O2, GCC passes over loops of unknown length, as those over columns are
  language: 'c',
)

includes = [include_directories('src')]
libraries = [dependency('threads'), cc.find_library('m')]
packages = [
  'libutf8proc', 'libzstd', 'libxxhash', 'libarchive', 'zlib', 'libpcre2-8', 'expat', 'jansson', 'libprotobuf-c',
  'sqlite3', 'libmicrohttpd', 'libcurl', 'liblzma',
]
if platform == 'linux'
  libraries += cc.find_library('iberty')
  packages += ['capstone', 'libbpf', 'libtraceevent', 'libelf', 'libdw', 'libdebuginfod']
else
  add_project_arguments(
    '-D_WIN32_WINNT=0x0A00', '-DWIN32_LEAN_AND_MEAN', '-D_POSIX_THREAD_SAFE_FUNCTIONS', language: 'c',
  )
  # The compiler's own libraries go inside the program, and each thread gets as much stack as on Linux.
  add_project_link_arguments('-static', '-fstack-protector', '-Wl,--stack,0x800000', language: 'c')
  libraries += cc.find_library('bcrypt')
endif
foreach name : packages
  libraries += dependency(name, include_type: 'system')
endforeach

sources = files(run_command(python, 'tools/sources.py', 'list', platform, check: true).stdout().split())

# A folder with a build step of its own adds to `generated`, `includes` or `libraries`.
generated = []
foreach folder : ['sdk', 'src/formats', 'src/record' / platform, 'web']
  if fs.is_file(folder / 'meson.build')
    subdir(folder)
  endif
endforeach

write_registry = [python, files('tools/sources.py'), 'registry', '@OUTPUT@', '@INPUT@']
generated += custom_target(input: sources, output: 'registry.c', command: write_registry)

# The library takes only their headers, so that each program chooses how to link them.
headers = []
foreach each : libraries
  headers += each.partial_dependency(compile_args: true, includes: true)
endforeach
library = static_library('culprit', sources, generated, include_directories: includes, dependencies: headers)
core = declare_dependency(link_with: library, include_directories: includes, dependencies: libraries)

if platform == 'linux'
  culprit = executable('culprit', 'src/cli/main.c', dependencies: core, install: true)
  subdir('examples')
  subdir('fuzz')
  subdir('tests')
  subdir('packaging')
else
  manifest = import('windows').compile_resources(
    'packaging/windows/culprit.rc', depend_files: 'packaging/windows/culprit.manifest',
  )
  executable('culprit', 'src/cli/main.c', manifest, dependencies: core)
  subdir('tests/windows/programs')
endif
