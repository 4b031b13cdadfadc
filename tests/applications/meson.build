# The slowest come first, so that the CPUs finish together.
applications = [
  'firefox',
  'python',
  'chromium',
  'mariadb',
  'java',
  'postgresql',
  'libreoffice',
  'ffmpeg',
  'redis',
  'qemu',
  'sshd',
  'git',
  'man',
]
foreach name : applications
  test(name, find_program('isolate'),
    args: [
      python.full_path(), '-B', files('compare.py'), name, markword_exe, preload_lib, markword_lib,
    ],
    suite: 'applications',
    timeout: 600,
  )
endforeach
