# Both libraries again, checking each move of a lock or a waiter against its table. The files have
# the usual names, and the targets others.
checked_args = runtime_args + '-DMW_CHECK_MOVES'

checked_lib = shared_library('libmarkword', runtime_sources,
  name_prefix: '',
  cpp_args: checked_args + openable_args,
  kwargs: runtime_settings,
)
checked_preload = shared_library('libmarkword-preload', preload_sources, symbol_versions[0],
  name_prefix: '',
  cpp_args: checked_args,
  link_with: checked_lib,
  kwargs: preload_settings,
)
checked_dep = declare_dependency(include_directories: public_inc, link_with: checked_lib)
