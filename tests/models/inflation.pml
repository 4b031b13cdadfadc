/* Thin and inflated locking: lib/monitor/entrant.cpp, lib/monitor/inflation.cpp and
 * lib/queue/object_monitor.cpp.
 *
 * Threads contend for one lock, inflate it, park, time out, hand it over and deflate it. A lost
 * wake-up shows as an invalid end state, and at the end the monitor must be back in its pool. One
 * thread may be stopped as it joins the queue, and the others have to finish without it.
 *
 * An exit may pick any queued waiter, which covers every qmode, priority and node. Whatever depends
 * on a clock may go either way. A load with a CAS that is simply retried is one step, and so is a
 * choice under the queue lock. The pool has one monitor, which another lock may reopen whenever it
 * is free.
 *
 * Left out: bias, the WaitSet, yield, event loops' requests and their reservations, the spin debt
 * (a change of it fails a release, as a request for attention does), fork, and any ordering weaker
 * than sequential consistency. */

#ifndef THREADS
#define THREADS 3
#endif
#ifndef VISITS
#define VISITS (me == 0 -> 2 : 1)
#endif
#ifndef IS_TIMED
#define IS_TIMED (me == 1) /* Only for a thread with one visit: it may abandon its waiter. */
#endif
#ifndef MAY_BE_STOPPED
#define MAY_BE_STOPPED (me == 2) /* For one thread at most. */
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

byte stopped = NOBODY;
byte finished;
hidden byte each;

/* ---- ObjectMonitor. Most of these are parts of a larger step. ---- */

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

inline stop_relying_on(thread) {
  successor = (successor == thread -> NOBODY : successor)
}

inline remove_entrant(thread) {
  gather();
  entry_list = entry_list & ~BIT(thread);
  state[thread] = UNUSED;
  stop_relying_on(thread)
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

inline choose_next() {
  if
  :: NEEDS_WAKING(0) -> next = 0
  :: NEEDS_WAKING(1) -> next = 1
  :: NEEDS_WAKING(2) -> next = 2
#if THREADS > 3
  :: NEEDS_WAKING(3) -> next = 3
#endif
  :: else
  fi;
  if
  :: next != NOBODY -> state[next] = (grant -> GRANTED : WOKEN); successor = next
  :: else
  fi
}

#ifdef MUTANT_RELIES_ON_PARKED_SUCCESSOR
#define SUCCESSOR_IS_AWAKE (successor != NOBODY)
#else
#define SUCCESSOR_IS_AWAKE (successor != NOBODY && state[successor] == WOKEN)
#endif

/* Sets `next`, which has the lock if `grant` is set, and wakes nobody. Without `grant` it is also
 * choose_another(). */
inline choose_successor() {
  atomic {
    d_step { gather(); sweep() };
    grant = grant && successor == heir && state[heir] != ABANDONED; /* grant_to() */
    if
    :: !grant && SUCCESSOR_IS_AWAKE
    :: grant -> next = successor; state[next] = GRANTED
    :: !grant -> choose_next()
    fi
  }
}

inline close() {
#ifndef MUTANT_CLOSES_WITHOUT_CAS
  closing = closing && cxq == 0;
#endif
  closed = closing
}

/* ---- Exit ---- */

/* The kernel need not confirm a thread that is about to sleep. */
inline wake_next() {
  atomic {
#ifdef MUTANT_FINDS_SUCCESSOR_THROUGH_WORD
    TOUCH;
#endif
    if
    :: parker[next] == SLEEPING -> asleep = true
    :: true
    fi;
    unpark(next)
  }
}

#ifdef MUTANT_SEARCHES_ANY_OPENING
#define IS_STILL_ATTACHED (!closed)
#else
#define IS_STILL_ATTACHED (!closed && same_opening[me])
#endif

/* The lock may be gone by now, and its monitor another's. */
inline wake_until_one_responds() {
  do
  :: next == NOBODY -> break
  :: atomic {
       next != NOBODY -> wake_next();
#ifdef MUTANT_WAKES_ONLY_ONE
       asleep = true;
#endif
       next = (asleep -> NOBODY : next);
       asleep = false
     };
     if
     :: next == NOBODY -> break
     :: d_step {
          next != NOBODY && !queue_lock && !IS_STILL_ATTACHED ->
#ifdef MUTANT_SEARCHES_BY_WAY_OF_WORD
          TOUCH;
#endif
          next = NOBODY
        }
     :: d_step {
          next != NOBODY && !queue_lock && IS_STILL_ATTACHED ->
          queue_lock = true;
          assert(tag == INFLATED);
#ifndef MUTANT_RELIES_ON_SUCCESSOR_THAT_WAS_NOT_ASLEEP
          stop_relying_on(next);
#endif
          next = NOBODY
        };
        atomic { choose_successor(); queue_lock = false }
     fi
  od
}

/* Any chosen waiter may be an heir. It is woken under the lock, but not under the queue lock. */
inline wake_heir() {
  wake_next();
#ifdef MUTANT_GRANTS_TO_HEIR_THAT_WAS_NOT_ASLEEP
  asleep = true;
#endif
  grant = asleep; heir = next;
  next = NOBODY; asleep = false
}

inline hand_off() {
  TOUCH;
  owner = next; attention = true; holding = false
}

inline visit_monitor() {
  d_step {
    lock_queues();
    same_opening[me] = true;
#ifndef MUTANT_CLEARS_ATTENTION_AFTER_LOOKING
    TOUCH; attention = false;
#endif
#ifndef MUTANT_RELIES_ON_HEIR_THAT_WAS_NOT_ASLEEP
    stop_relying_on((grant -> NOBODY : heir));
#endif
    heir = (grant -> heir : NOBODY)
  };
  choose_successor();
#ifdef MUTANT_CLEARS_ATTENTION_AFTER_LOOKING
  d_step { TOUCH; attention = false };
#endif
  if
  :: d_step { grant && next != NOBODY -> hand_off(); queue_lock = false; heir = NOBODY }
  :: d_step {
       !grant || next == NOBODY ->
       gather(); sweep();
       closing = (entry_list == 0); grant = false; heir = NOBODY
     };
     d_step { close(); queue_lock = false }
  fi
}

inline release() {
  TOUCH;
#ifdef MUTANT_RELEASES_DESPITE_ATTENTION
  holding = false;
#else
  holding = attention;
#endif
#ifdef MUTANT_WAKES_ONLY_IF_RELEASED
  next = (holding -> NOBODY : next);
#endif
  owner = (holding -> me : NOBODY)
}

inline release_inflated() {
  do
  :: visit_monitor();
     if
     :: d_step {
          closing -> TOUCH;
          tag = UNLOCKED; owner = NOBODY; attention = false;
          holding = false; closing = false; next = NOBODY; same_opening[me] = false
        };
        free_monitor();
        break
     :: atomic { !closing && holding && next != NOBODY -> wake_heir() }
     :: atomic {
          !holding -> wake_next();
          next = NOBODY; asleep = false; grant = false; same_opening[me] = false
        };
        break
     :: d_step { !closing && holding -> release() };
        wake_until_one_responds();
        if
        :: d_step { !holding -> same_opening[me] = false }; break
        :: holding
        fi
     fi
  od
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
  d_step { tag == THIN && !allocated -> next = owner; allocated = true; reopen() };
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
  atomic {
    if
    :: same_opening[me] && !closed ->
       assert(tag == INFLATED);
       cxq = cxq | BIT(me); state[me] = QUEUED; parker[me] = AWAKE;
       if
       :: MAY_BE_STOPPED -> stopped = me
       :: true
       fi
    :: else
    fi;
    same_opening[me] = false;
    stopped != me || finished == THREADS - 1 -> stopped = (stopped == me -> NOBODY : stopped)
  }
}

/* It naps, which here is to block, while there is no monitor to be had or that one is closed. */
inline join_queue() {
  if
  :: inflate(); next = NOBODY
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
  byte me = _pid, visits, next = NOBODY, heir = NOBODY;
  bool holding, asked, timed_out, asleep, grant, closing, frees;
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
