executable('inlined', 'inlined.cpp', dependencies: markword_dep, build_by_default: false)
