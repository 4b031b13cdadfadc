arch_inc = include_directories('include')
arch_sources = files('port.cpp', 'tls.cpp')

install_headers(
  'include/markword/internal/cas.h',
  'include/markword/internal/cas_aarch64.h',
  'include/markword/internal/cas_generic.h',
  'include/markword/internal/cas_x86_64.h',
  'include/markword/internal/self.h',
  subdir: 'markword/internal',
)
