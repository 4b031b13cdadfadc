pages = [
  'markword-check.1',
  'markword-compare.1',
  'markword-dump.1',
  'markword-info.1',
  'markword-probes.7',
  'markword-profile.5',
  'markword-record.1',
  'markword-report.1',
  'markword-run.1',
  'markword.1',
  'markword.7',
  'markword.hpp.3',
  'markword_shared_mutex.hpp.3',
  'markword_synchronized.hpp.3',
  'markword_uring.hpp.3',
  'mw_assert_held.3',
  'mw_attach.3',
  'mw_await.3',
  'mw_cond_wait.3',
  'mw_destroy.3',
  'mw_enter.3',
  'mw_hash.3',
  'mw_interrupt.3',
  'mw_move.3',
  'mw_read_lock.3',
  'mw_set_option.3',
  'mw_snapshot.3',
  'mw_state.3',
  'mw_uring_create.3',
  'mw_uring_enter.3',
  'mw_wait.3',
]
install_man(pages)

# Each further name under a section 3 page's NAME becomes a link to that page.
foreach page : pages
  if page.endswith('.3')
    names = import('fs').read(page).split('.SH NAME')[1].split('\\-')[0]
    foreach name : names.replace(',', ' ').split()
      if name + '.3' != page
        install_symlink(name + '.3', pointing_to: page, install_dir: get_option('mandir') / 'man3')
      endif
    endforeach
  endif
endforeach
