torture = executable('torture', 'bout.c', 'chance.c', 'lock.c', 'main.c', 'moves.c', 'settings.c',
  dependencies: [case_dep, markword_dep],
)
