# Somebody else's project, with older language standards than markword's own.
project('consumer', 'c', 'cpp', default_options: ['c_std=c11', 'cpp_std=c++17'])

markword = dependency('markword')
test('c', executable('c_user', 'c_user.c', dependencies: markword))
test('c++', executable('cpp_user', 'cpp_user.cpp', dependencies: markword))
