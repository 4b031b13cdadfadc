# Programs that are only linked to the runtime, in surroundings that they choose themselves.
foreach name : [
  'confined', 'fork_inside_first_call', 'no_address_space', 'objects_use_up_memory',
  'takeovers_go_unnoticed', 'write_barrier',
]
  test(name, executable(name, name + '.c', dependencies: [case_dep, markword_dep]),
    suite: 'guest', is_parallel: name != 'takeovers_go_unnoticed', timeout: 60)
endforeach
