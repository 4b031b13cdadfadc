/* A condition variable: lib/condition/condition.cpp.
 *
 * A producer offers one item and signals once. The first consumer waits for as long as it takes,
 * while the others may time out or be cancelled, and then do not look at the item. So a signal that
 * goes astray shows as an invalid end state. Whoever takes the item sends the rest home with a
 * broadcast, and frees the condition as early as POSIX allows.
 *
 * The mutex and the condition's own lock are taken to be correct. A signal may pick any waiter,
 * which covers priorities. Left out: fork, running out of waiters, and any ordering weaker than
 * sequential consistency. */

#ifndef THREADS
#define THREADS 3 /* Consumers. */
#endif

#include "parker.inc"

#define NOBODY THREADS
#define BIT(thread) (1 << (thread))

/* The program. */
bool mutex, item, item_taken, signal_returned, freed;
byte holders, consumers_gone;

/* The condition, and each consumer's waiter. */
bool condition_lock;
byte wait_set;
mtype:state = { LEAVING, SIGNALLED, CHOSEN, ON_CONDITION, UNUSED };
mtype:state state[THREADS] = UNUSED;

#define TOUCH assert(!freed)

inline lock_mutex() {
  d_step { !mutex -> mutex = true; holders++; assert(holders == 1) }
}

inline unlock_mutex() {
  d_step { assert(holders == 1); holders--; mutex = false }
}

inline lock_condition() {
  d_step { !condition_lock -> TOUCH; condition_lock = true }
}

inline unlock_condition() {
  d_step { TOUCH; condition_lock = false }
}

/* ---- Signal, broadcast and destroy ---- */

#ifdef MUTANT_SIGNAL_PICKS_LEAVING_WAITER
#define CAN_BE_CHOSEN(thread) (wait_set & BIT(thread))
#else
#define CAN_BE_CHOSEN(thread) ((wait_set & BIT(thread)) && state[thread] == ON_CONDITION)
#endif

inline pick_waiter() {
  if
  :: CAN_BE_CHOSEN(0) -> other = 0
  :: CAN_BE_CHOSEN(1) -> other = 1
#if THREADS > 2
  :: CAN_BE_CHOSEN(2) -> other = 2
#endif
#if THREADS > 3
  :: CAN_BE_CHOSEN(3) -> other = 3
#endif
  :: else -> other = NOBODY
  fi
}

inline choose_waiters(all) {
  do
  :: atomic {
       pick_waiter();
       if
       :: other != NOBODY ->
          state[other] = (state[other] == ON_CONDITION -> CHOSEN : state[other]);
          wait_set = wait_set & ~BIT(other);
          chosen = chosen | BIT(other)
       :: else
       fi
     };
     if
     :: other == NOBODY || !all -> break
     :: else
     fi
  od
}

inline let_chosen_go() {
  for (other : 0 .. THREADS - 1) {
    if
    :: chosen & BIT(other) ->
       state[other] = (state[other] == CHOSEN -> SIGNALLED : state[other]);
       unpark(other)
    :: else
    fi
  };
  chosen = 0
}

inline wake(all) {
  if
  :: d_step { wait_set == 0 -> TOUCH }
  :: wait_set != 0 ->
     lock_condition();
     choose_waiters(all);
#ifdef MUTANT_LETS_WAITER_GO_BEFORE_UNLOCKING
     let_chosen_go();
     unlock_condition()
#else
     unlock_condition();
     let_chosen_go()
#endif
  fi
}

inline drain() {
#ifdef MUTANT_DESTROY_DOES_NOT_DRAIN
  skip
#else
  d_step { wait_set == 0 && !condition_lock -> TOUCH }
#endif
}

/* ---- Wait ---- */

inline join_wait_set() {
  d_step {
    !condition_lock -> TOUCH;
    parker[me] = AWAKE; state[me] = ON_CONDITION; wait_set = wait_set | BIT(me)
  }
}

inline leave() {
  state[me] = (state[me] == ON_CONDITION -> LEAVING : state[me]);
#ifndef MUTANT_LEAVES_WHILE_CHOSEN
  do
  :: state[me] == CHOSEN -> park(false, unused)
  :: else -> break
  od;
#endif
  if
  :: state[me] == LEAVING -> d_step { !condition_lock -> TOUCH; wait_set = wait_set & ~BIT(me) }
  :: else
  fi;
  d_step { signalled = (state[me] == SIGNALLED); state[me] = UNUSED }
}

/* Goes through the pool of waiters, since the condition may be gone. */
inline dismiss_waiters() {
  for (other : 0 .. THREADS - 1) {
    if
    :: d_step { state[other] == ON_CONDITION -> state[other] = LEAVING }; unpark(other)
    :: state[other] != ON_CONDITION
    fi
  }
}

inline on_cancel() {
  if
#if defined(MUTANT_CANCELLED_WAITER_SIGNALS_AGAIN)
  :: signalled -> wake(false)
#elif !defined(MUTANT_CANCELLED_WAITER_KEEPS_SIGNAL)
  :: signalled -> dismiss_waiters()
#endif
  :: else
  fi
}

/* Sets `gave_up` if it was cancelled, or returns ETIMEDOUT. */
inline wait() {
#ifdef MUTANT_RELEASES_MUTEX_BEFORE_JOINING
  unlock_mutex();
  join_wait_set();
#else
  join_wait_set();
  unlock_mutex();
#endif
  do
  :: !gave_up && state[me] == ON_CONDITION -> park(me != 0, gave_up)
  :: else -> break
  od;
  leave();
  if
  :: gave_up -> on_cancel()
#ifndef MUTANT_TIME_OUT_HIDES_SIGNAL
  :: gave_up -> gave_up = !signalled
#else
  :: gave_up
#endif
  :: else
  fi;
  lock_mutex()
}

/* ---- The program ---- */

/* Having been signalled is proof enough that the producer is done with the condition. */
inline take_item_and_free() {
  item_taken = true;
  wake(true);
  unlock_mutex();
  signalled || signal_returned;
  if
  :: drain()
  :: consumers_gone == THREADS - 1
  fi;
  freed = true
}

active [THREADS] proctype consumer() {
  byte me = _pid, other, chosen;
  bool gave_up, signalled, unused;
  lock_mutex();
  do
  :: !item && !gave_up -> wait()
  :: else -> break
  od;
  if
  :: !gave_up && !item_taken -> take_item_and_free()
  :: else -> unlock_mutex()
  fi;
  d_step { consumers_gone++; other = 0; gave_up = false; signalled = false }
}

active proctype producer() {
  byte other, chosen;
  lock_mutex();
  item = true;
  if
  :: wake(false); unlock_mutex()
  :: unlock_mutex(); wake(false)
  fi;
  signal_returned = true
}
