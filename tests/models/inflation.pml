/* Thin and inflated locking: lib/monitor/entrant.cpp, lib/monitor/inflation.cpp and
 * lib/queue/object_monitor.cpp.
 *
 * Threads contend for one lock, inflate it, park, time out, hand it over and deflate it. A lost
 * wake-up shows as an invalid end state, and at the end the monitor must be back in its pool.
 *
 * An exit may pick any queued waiter, which covers every qmode, priority and node. Whatever depends
 * on a clock may go either way. A load with a CAS that is simply retried is one step. The pool has
 * one monitor, which another lock may reopen whenever it is free.
 *
 * Left out: bias, the WaitSet, yield, event loops' requests, fork, and any ordering weaker than
 * sequential consistency. */

#ifndef THREADS
#define THREADS 3
#endif
#ifndef VISITS
#define VISITS (me == 0 -> 2 : 1)
#endif
#ifndef IS_TIMED
#define IS_TIMED (me == 1) /* Only for a thread with one visit: it may abandon its waiter. */
#endif

#include "lifetime.inc"
#include "parker.inc"

#define NOBODY THREADS

/* The mark word. */
mtype:tag = { INFLATED, THIN, UNLOCKED };
mtype:tag tag = UNLOCKED;
byte owner = NOBODY;
bool attention;
#define IS_VACANT (tag == INFLATED && owner == NOBODY)
#define IS_OWNED_AND_INFLATED (tag == INFLATED && owner != NOBODY)

/* The monitor. */
bool allocated, closed = true, queue_lock, has_abandoned;
byte successor = NOBODY;
bool same_opening[THREADS]; /* The count in cxq is still the one that this thread read. */

/* Each thread's waiter. */
mtype:state = { ABANDONED, GRANTED, WOKEN, QUEUED, UNUSED };
mtype:state state[THREADS] = UNUSED;
byte cxq, entry_list; /* Sets of threads. */
#define BIT(thread) (1 << (thread))
#define NEEDS_WAKING(thread) ((entry_list & BIT(thread)) && state[thread] == QUEUED)

byte finished;
hidden byte each;

/* ---- ObjectMonitor. These five are parts of a d_step. ---- */

inline reopen() {
  closed = false;
#ifndef MUTANT_DOES_NOT_COUNT_OPENINGS
  for (each : 0 .. THREADS - 1) { same_opening[each] = false };
#endif
  skip
}

inline gather() {
  entry_list = entry_list | cxq;
  cxq = 0
}

inline remove_entrant(thread) {
  gather();
  entry_list = entry_list & ~BIT(thread);
  state[thread] = UNUSED;
  successor = (successor == thread -> NOBODY : successor)
}

inline sweep() {
  for (each : 0 .. THREADS - 1) {
    if
    :: has_abandoned && state[each] == ABANDONED -> remove_entrant(each)
    :: else
    fi
  };
  has_abandoned = false
}

inline lock_queues() {
  !queue_lock -> queue_lock = true
}

inline free_monitor() {
  if
  :: allocated = false
  :: d_step { allocated = false; reopen() }
  fi
}

inline pick_waiter() {
  atomic {
    if
    :: NEEDS_WAKING(0) -> next = 0
    :: NEEDS_WAKING(1) -> next = 1
    :: NEEDS_WAKING(2) -> next = 2
#if THREADS > 3
    :: NEEDS_WAKING(3) -> next = 3
#endif
    :: else -> next = NOBODY
    fi
  }
}

/* Sets `next` to the thread that is to be unparked after the release, and perhaps `granted`. */
inline wake_until_one_is_asleep() {
  do
  :: pick_waiter();
     if
     :: next == NOBODY -> break
     :: else
     fi;
     atomic { /* The kernel need not confirm a thread that is about to sleep. */
       if
       :: parker[next] == SLEEPING -> asleep = true; granted = true
       :: parker[next] == SLEEPING -> asleep = true
       :: true
       fi
     };
     if
     :: d_step { state[next] == QUEUED -> state[next] = (granted -> GRANTED : WOKEN) };
        if
        :: asleep -> successor = (granted -> successor : next); break
        :: else -> unpark(next)
        fi
     :: d_step { state[next] != QUEUED -> asleep = false; granted = false }
     fi
  od
}

inline choose_successor() {
  d_step { gather(); sweep() };
  if
#ifdef MUTANT_RELIES_ON_PARKED_SUCCESSOR
  :: successor != NOBODY
#else
  :: successor != NOBODY && state[successor] == WOKEN
#endif
  :: true -> wake_until_one_is_asleep()
  fi
}

inline try_to_close() {
  d_step { gather(); sweep(); closing = (entry_list == 0) };
#ifndef MUTANT_CLOSES_WITHOUT_CAS
  d_step { closing = closing && cxq == 0; closed = closing }
#else
  closed = closing
#endif
}

/* ---- Exit ---- */

inline release_inflated() {
  d_step { lock_queues() };
#ifdef MUTANT_CLEARS_ATTENTION_AFTER_LOOKING
  choose_successor();
  atomic { TOUCH; attention = false };
#else
  d_step { TOUCH; attention = false };
  choose_successor();
#endif
  if
  :: granted -> d_step { TOUCH; owner = next; attention = true; holding = false }
  :: else -> try_to_close()
  fi;
  queue_lock = false;
  if
  :: closing ->
     d_step { TOUCH; tag = UNLOCKED; owner = NOBODY; attention = false; holding = false };
     free_monitor()
  :: !closing && holding ->
     d_step {
       TOUCH;
#ifdef MUTANT_RELEASES_DESPITE_ATTENTION
       holding = false;
#else
       holding = attention;
#endif
       owner = (holding -> me : NOBODY)
     }
  :: else
  fi;
  d_step {
    if
    :: next != NOBODY ->
#ifdef MUTANT_FINDS_SUCCESSOR_THROUGH_WORD
       TOUCH;
#endif
       unpark(next)
    :: else
    fi;
    next = NOBODY; asleep = false; granted = false; closing = false
  }
}

inline exit() {
  do
  :: !holding -> break
  :: d_step {
       holding && !attention ->
       TOUCH;
       assert(owner == me);
       tag = (tag == THIN -> UNLOCKED : tag); owner = NOBODY; holding = false
     }
  :: holding && attention -> release_inflated()
  od
}

/* ---- Entrant ---- */

inline leave_queue() {
#ifdef MUTANT_ACTS_ON_GRANT_WITHOUT_QUEUE_LOCK
  d_step { remove_entrant(me) }
#else
  d_step { !queue_lock -> remove_entrant(me) }
#endif
}

#ifdef MUTANT_SUCCESSOR_ENTERS_QUIETLY
#define PASSES_WAKE_UP_ON false
#else
#define PASSES_WAKE_UP_ON (state[me] != UNUSED)
#endif

inline try_enter() {
  holding = (state[me] == GRANTED);
  d_step {
    TOUCH;
    if
    :: !holding && tag == UNLOCKED -> tag = THIN; owner = me; holding = true
    :: !holding && IS_VACANT ->
       owner = me; attention = attention || PASSES_WAKE_UP_ON; holding = true
    :: else
    fi
  };
  if
  :: holding && state[me] != UNUSED -> leave_queue()
  :: else
  fi
}

inline inflate() {
  d_step { !allocated -> allocated = true; reopen() };
  if
  :: d_step { tag == THIN && owner == next -> TOUCH; tag = INFLATED; attention = true }
  :: tag != THIN || owner != next -> free_monitor()
  fi
}

inline push() {
  d_step { same_opening[me] = !closed };
#ifndef MUTANT_PUSHES_WITHOUT_SECOND_LOOK
  d_step { TOUCH; same_opening[me] = same_opening[me] && tag == INFLATED };
#endif
  d_step {
    if
    :: same_opening[me] && !closed ->
       assert(tag == INFLATED);
       cxq = cxq | BIT(me); state[me] = QUEUED; parker[me] = AWAKE
    :: else
    fi;
    same_opening[me] = false
  }
}

/* It naps, which here is to block, while there is no monitor to be had or that one is closed. */
inline join_queue() {
  if
  :: d_step { tag == THIN && !allocated -> next = owner }; inflate(); next = NOBODY
  :: tag == INFLATED && !closed -> push()
  :: tag == UNLOCKED
  fi
}

inline leave_queue_unless_granted() {
  if
  :: d_step { lock_queues() };
     d_step {
       holding = (state[me] == GRANTED);
       if
       :: !holding -> remove_entrant(me); sweep()
       :: else
       fi;
       queue_lock = false
     }
  :: queue_lock ->
     d_step { holding = (state[me] == GRANTED); state[me] = (holding -> GRANTED : ABANDONED) };
     has_abandoned = has_abandoned || !holding
  fi
}

inline give_up() {
  leave_queue_unless_granted();
  if
  :: holding -> leave_queue()
  :: else ->
#ifdef MUTANT_TIMES_OUT_QUIETLY
     skip
#else
     d_step { /* Somebody's exit has to wake the next thread, or deflate. */
       TOUCH;
       holding = IS_VACANT;
       owner = (holding -> me : owner);
       attention = (tag == INFLATED)
     }
#endif
  fi
}

inline ask_to_be_woken() {
  state[me] = (state[me] == WOKEN -> QUEUED : state[me]);
  d_step { TOUCH; asked = IS_OWNED_AND_INFLATED; attention = attention || asked }
}

inline enter() {
  do
  :: try_enter();
     if
     :: holding -> break
     :: !holding && state[me] == UNUSED -> join_queue()
     :: !holding && state[me] != UNUSED && IS_TIMED && asked -> give_up(); break
     :: !holding && state[me] != UNUSED ->
        ask_to_be_woken();
        if
        :: asked -> park(IS_TIMED, timed_out)
        :: else
        fi;
        if
        :: timed_out -> give_up(); break
        :: else -> asked = asked && IS_TIMED /* The deadline may also pass while it is awake. */
        fi
     fi
  od
}

active [THREADS] proctype contender() {
  byte me = _pid, visits, next = NOBODY;
  bool holding, asked, timed_out, asleep, granted, closing, frees;
  do
  :: visits < VISITS ->
     enter();
     atomic { visits++; asked = false; timed_out = false };
     if
     :: holding -> critical_section(visits == VISITS, frees); exit(); freed = freed || frees
     :: else -> users--
     fi
  :: else -> break
  od;
  atomic {
    finished++;
    assert(finished < THREADS || (tag == UNLOCKED && !allocated && (cxq | entry_list) == 0))
  }
}
