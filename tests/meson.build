# A suite with the name of a lane of tools/check runs only when --suite asks for it.
lanes = run_command('ls', meson.current_source_dir() / 'lanes', check: true).stdout().split()
add_test_setup('default', exclude_suites: lanes, is_default: true)

# GoogleTest's macros take several times as long to optimise as the tests take to run.
quick_to_build = ['debug=false', 'optimization=0', 'unity=on']

subdir('checked')
subdir('packaging')
subdir('preload')
subdir('abi')
subdir('api')
subdir('unit')
subdir('numa')
subdir('ports')
subdir('profile')
subdir('uring')
subdir('torture')
if get_option('tools') and not meson.is_cross_build()
  subdir('applications')
  subdir('check')
  subdir('cli')
  subdir('manual')
endif
subdir('explorer')
subdir('counting')
subdir('stepping')

# These need the real kernel.
if not meson.is_cross_build()
  subdir('faults')
  subdir('gdb')
  subdir('guest')
  subdir('scale')
  subdir('valgrind')
endif
