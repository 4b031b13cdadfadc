/* A lock in an object that its last user frees, as soon as its own exit returns. */

byte holders;
byte users = THREADS;
bool freed;

/* Part of every step that reads or writes the lock's own memory. */
#define TOUCH assert(!freed)

/* A thread gives up its reference inside its last critical section. */
inline critical_section(final_visit, frees) {
  d_step {
    holders++;
    assert(holders == 1);
    users = users - (final_visit);
    frees = (users == 0)
  };
  holders--
}
