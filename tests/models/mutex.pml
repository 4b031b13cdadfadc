/* The preloaded mutex: lib/mutex/, with lib/bias/bias.cpp.
 *
 * Up to three threads use one mutex, in one of four scenarios. Only the first earns a bias, and its
 * plain stores wait in a store buffer, as on x86. A lost wake-up shows as an invalid end state.
 * Revocation is bounded if few grants and few windows can follow its start.
 *
 * The monitor table only advises, and a thread may have to do without it. So a wake-up may be
 * steered anywhere, and any release may grant a bias or reserve the mutex. Whatever depends on a
 * clock may go either way, a reservation's age included. A waiter that sits out a run comes back by
 * itself, and so is just a slow thread. A try is a timed call that gives up at once. A load with a
 * CAS that is simply retried is one step.
 *
 * Left out: recursion, spare unlocks, signal handlers, fork, and any ordering weaker than x86's.
 * Both kinds of handshake are one step that empties the buffer. */

#define REVOCATION 1     /* Two threads and a bias, whose epoch another lock's revoker ends too. */
#define TIME_OUT 2       /* Three threads, of which the last may give up. */
#define FOREIGN_UNLOCK 3 /* A stranger may unlock for the first thread, and that for the second. */
#define GLIBC_WAIT 4     /* The first two threads wait on a process-shared condition. */

/* A mutant goes straight to the scenario that catches it. Otherwise all are searched. */
#if defined(MUTANT_GIVES_GLIBC_A_BIASED_MUTEX) || defined(MUTANT_GRANTS_AFTER_SHARING)
#define SCENARIO GLIBC_WAIT
#elif defined(MUTANT_ENTERS_WITHOUT_IDLE_MARK) || defined(MUTANT_TOKEN_RELEASES_ANOTHERS_HOLD)
#define SCENARIO FOREIGN_UNLOCK
#elif defined(MUTANT_WOKEN_THREAD_ENTERS_QUIETLY) || defined(MUTANT_TIMES_OUT_QUIETLY) || \
    defined(MUTANT_LEAVES_CONTENDED_UNDER_TOKEN)
#define SCENARIO TIME_OUT
#endif
byte scenario;

#define THREADS 3
#define FAVOURED 0
#define STRANGER THREADS
#define BIT(thread) (1 << (thread))

#ifndef VISITS
#define VISITS (me != FAVOURED -> 1 : (scenario == GLIBC_WAIT -> 2 : 3))
#endif
#define IS_TIMED ((scenario == REVOCATION && me == 1) || (scenario == TIME_OUT && me == 2))

/* To keep the search short, scenarios of three threads have one grant, and no delayed store,
 * handshake or veto. Only the last of them has reservations. IN_FULL=true lifts these limits. */
#ifndef IN_FULL
#define IN_FULL (scenario == REVOCATION)
#endif

#include "lifetime.inc"

/* The mutex. */
#define FREE 0
#define HELD 1
#define CONTENDED 2
#define WORD(lock, count) ((lock) + 4 * (count))
#define LOCK_OF(value) ((value) % 4)
#define WITH_LOCK(value, lock) ((value) - LOCK_OF(value) + (lock))
#define RESERVED WORD(FREE, 1)
#ifdef MUTANT_IDLES_WITHOUT_MARK
#define IDLE FREE
#else
#define IDLE WORD(FREE, idle_mark)
#endif
byte word, idle_mark;
byte bias; /* A token, or 0 for any streak. */
bool shared_with_glibc;

/* The favoured thread's record, as other CPUs see it. A token is an epoch. */
byte epoch = 1, fenced = 1;
bool window;

byte vetoes, asleep; /* Sets of threads. */
byte late_grants, stale_windows;

/* ---- The store buffer ---- */

mtype = { TO_WINDOW, TO_WORD };
chan store_buffer = [3] of { mtype, byte };
byte own_word; /* The latest word in the buffer, while there is one. */
#define WORD_IS_BUFFERED (store_buffer??[TO_WORD, _])
hidden byte place, stored;

/* These two are parts of a d_step. */
inline commit_store() {
  store_buffer?place, stored;
  if
  :: place == TO_WORD -> TOUCH; word = stored; own_word = (WORD_IS_BUFFERED -> own_word : 0)
  :: else -> window = stored
  fi
}

inline drain(thread) {
  do
  :: thread == FAVOURED && len(store_buffer) > 0 -> commit_store()
  :: else -> break
  od;
  skip
}

inline store(destination, value) {
  d_step {
    store_buffer!destination, value;
    own_word = (destination == TO_WORD -> value : own_word);
    if
    :: !IN_FULL -> commit_store()
    :: else
    fi;
    skip
  }
}

#define store_window(value) store(TO_WINDOW, value)
#define store_word(value) store(TO_WORD, value)
#define WORD_AS_SEEN (me == FAVOURED && WORD_IS_BUFFERED -> own_word : word)
#define load_word() d_step { TOUCH; seen = WORD_AS_SEEN }
#define load_bias() d_step { TOUCH; token = bias }

#define cas_word(expected, desired, changed)   \
  d_step {                                     \
    TOUCH; drain(me);                          \
    changed = (word == expected);              \
    word = (changed -> desired : word);        \
    seen = 0                                   \
  }
#define clear_token() \
  d_step { TOUCH; drain(me); bias = (bias == token -> 0 : bias); token = 0 }

/* ---- The futex ---- */

/* A sleep that is to end by itself is chosen before it begins, as in parker.inc. */
inline sleep() {
  atomic {
    d_step { TOUCH; drain(me); asleep = asleep | (LOCK_OF(word) == CONTENDED -> BIT(me) : 0) };
    if
    :: IS_TIMED && (asleep & BIT(me)) -> cut_short = true
    :: true
    fi
  };
  d_step { cut_short || !(asleep & BIT(me)) -> asleep = asleep & ~BIT(me); cut_short = false }
}

inline wake_anybody() {
  atomic {
    if
    :: asleep & BIT(0) -> asleep = asleep & ~BIT(0)
    :: asleep & BIT(1) -> asleep = asleep & ~BIT(1)
    :: asleep & BIT(2) -> asleep = asleep & ~BIT(2)
    :: else
    fi
  }
}

/* ---- Bias ---- */

inline end_biases() {
#ifndef MUTANT_REVOKES_WITHOUT_ENDING_EPOCH
  epoch = (epoch == token -> token + 1 : epoch);
#endif
  current = epoch;
#ifndef MUTANT_SKIPS_HANDSHAKE
  d_step { drain(FAVOURED) };
#endif
  d_step { fenced = (fenced < current -> current : fenced); current = 0 }
}

/* Sets `stalled` if the window is open. The favoured thread's own is closed by now. */
inline end_bias() {
  do
  :: d_step { bias == 0 -> TOUCH }; break
  :: d_step { bias != 0 -> TOUCH; token = bias };
#ifdef MUTANT_OWNER_KEEPS_STALE_TOKEN
     if
     :: me == FAVOURED -> token = 0; break
     :: else
     fi;
#endif
     if
     :: IN_FULL ->
        d_step { drain(me); vetoes = vetoes | BIT(me) };
        if
        :: me != FAVOURED && token >= fenced -> end_biases()
        :: else
        fi
     :: d_step { !IN_FULL -> epoch = (me != FAVOURED && epoch == token -> token + 1 : epoch) }
     fi;
     if
#ifndef MUTANT_OVERLOOKS_WINDOW
     :: d_step { me != FAVOURED && window -> stalled = true; token = 0 }; break
#endif
     :: else -> clear_token()
     fi
  od
}

#define withdraw_veto() vetoes = vetoes & ~BIT(me); late_grants = (vetoes == 0 -> 0 : late_grants)

/* Sets `allowed` if the token is good. A stale one survives an exit and an entry at most. */
inline open_window() {
#ifndef MUTANT_LOADS_TOKEN_BEFORE_ANNOUNCING
  store_window(true);
#endif
  load_bias();
  d_step {
    allowed = (token == epoch);
    stale_windows = stale_windows + (IN_FULL && token != 0 && !allowed);
    assert(stale_windows <= 2);
    token = 0
  };
#ifdef MUTANT_LOADS_TOKEN_BEFORE_ANNOUNCING
  store_window(true)
#endif
}

#define close_window() atomic { store_window(false); allowed = false; seen = 0 }

#define MAY_BE_SAMPLED (me == FAVOURED && (IN_FULL || (idle_mark == 0 && visits < VISITS)))
#ifdef MUTANT_GRANTS_AFTER_SHARING
#define MAY_EARN_BIAS (MAY_BE_SAMPLED && bias == 0)
#else
#define MAY_EARN_BIAS (MAY_BE_SAMPLED && bias == 0 && !shared_with_glibc)
#endif

/* Only a grant that had passed its check comes after a veto. */
inline store_token() {
  d_step {
    TOUCH;
    drain(me);
    bias = token;
    late_grants = late_grants + (vetoes != 0);
    assert(late_grants <= 1);
    stale_windows = 0;
#ifndef MUTANT_REUSES_IDLE_MARK
    idle_mark = idle_mark + 2
#else
    idle_mark = 2
#endif
  }
}

inline release_with_bias() {
  token = epoch;
#ifdef MUTANT_IDLES_BEFORE_STORING_TOKEN
  cas_word(HELD, WORD(FREE, idle_mark + 2), released);
  if
  :: released -> store_token()
  :: else
  fi;
#else
  store_token();
#ifdef MUTANT_GRANTS_WITHOUT_CAS
  store_word(IDLE);
  released = true;
#else
  cas_word(HELD, IDLE, released);
#endif
#endif
  if
  :: d_step { released -> token = 0 }
  :: !released -> clear_token()
  fi
}

/* ---- Lock ---- */

#ifdef MUTANT_WOKEN_THREAD_ENTERS_QUIETLY
#define TAKEN HELD
#else
#define TAKEN (answers -> CONTENDED : HELD)
#endif

#ifdef MUTANT_HANDS_OFF_WITHOUT_CAS
bool handed_off; /* To the second thread. */
#endif

/* Leaves `holding`, `stalled` or neither, if the mutex is held. */
inline attempt() {
  do
  ::
#ifdef MUTANT_HANDS_OFF_WITHOUT_CAS
     if
     :: d_step { me == 1 && handed_off -> handed_off = false; holding = true }; break
     :: else
     fi;
#endif
#ifdef MUTANT_ENDS_BIAS_BEFORE_LOADING_WORD
     end_bias();
#endif
     if
     :: d_step { LOCK_OF(WORD_AS_SEEN) != FREE -> TOUCH }; break
     :: d_step { LOCK_OF(WORD_AS_SEEN) == FREE -> TOUCH; seen = WORD_AS_SEEN }
     fi;
#ifndef MUTANT_ENDS_BIAS_BEFORE_LOADING_WORD
     end_bias();
#endif
     if
     :: d_step { stalled -> seen = 0 }; break
#ifdef MUTANT_DEFERS_FOR_EVER
     :: !stalled && seen == RESERVED && !IS_TIMED -> word != RESERVED
     :: !stalled && (seen != RESERVED || IS_TIMED) -> cas_word(seen, TAKEN, holding)
#else
     :: d_step { !stalled && seen == RESERVED -> seen = 0 } /* Defers, and looks again. */
     :: !stalled -> cas_word(seen, TAKEN, holding)
#endif
     fi;
     if
     :: holding -> break
     :: else
     fi
  od
}

/* Sets `allowed` if it may sleep. */
inline ask_to_be_woken() {
  d_step {
    TOUCH;
    drain(me);
    answers = true;
    allowed = (LOCK_OF(word) != FREE);
    word = (allowed -> WITH_LOCK(word, CONTENDED) : word)
  };
#ifndef MUTANT_SLEEPS_WITHOUT_LOOKING_AT_TOKEN
  d_step { TOUCH; allowed = allowed && bias == 0 }
#endif
}

/* A `contended` that stayed behind under a token would let in a thread that is about to sleep, and
 * then be overwritten. */
inline pass_wake_up_on() {
#ifndef MUTANT_LEAVES_CONTENDED_UNDER_TOKEN
  if
  :: d_step { bias != 0 -> TOUCH };
     d_step { TOUCH; word = (LOCK_OF(word) == CONTENDED -> WITH_LOCK(word, HELD) : word) }
  :: d_step { bias == 0 -> TOUCH }
  fi;
#endif
#ifdef MUTANT_TIMES_OUT_QUIETLY
  skip
#else
  wake_anybody()
#endif
}

/* They may be sitting out, so the word does not show them. */
#define MAY_LEAVE_OTHERS_QUEUED (scenario == TIME_OUT)

inline acquire() {
  do
  :: attempt();
     if
     :: holding -> break
     :: !holding && IS_TIMED -> break
     :: !holding && stalled
     :: !holding && !stalled -> end_bias()
     fi;
     if
     :: d_step { stalled && !window -> stalled = false } /* Naps. */
     :: !stalled ->
        ask_to_be_woken();
        if
        :: d_step { allowed -> allowed = false }; sleep()
        :: else
        fi
     fi
  :: IS_TIMED && answers -> break /* A signal handler jumps out. */
  od;
  if
  :: !holding && (answers || MAY_LEAVE_OTHERS_QUEUED) -> pass_wake_up_on()
  :: d_step {
       holding && !answers && MAY_LEAVE_OTHERS_QUEUED -> /* Its release will call the next up. */
       TOUCH; drain(me);
       word = (word == HELD -> CONTENDED : word)
     }
  :: holding || !answers
  fi;
  d_step { withdraw_veto(); answers = false; stalled = false }
}

#ifdef MUTANT_ENTERS_WITHOUT_IDLE_MARK
#define IS_IDLE (LOCK_OF(seen) == FREE)
#else
#define IS_IDLE (seen == IDLE)
#endif

/* Any other thread's window finds a token that is not its own, and nobody looks at it. */
inline lock() {
  if
  :: d_step { bias == 0 -> TOUCH }; cas_word(FREE, HELD, holding)
  :: d_step { bias != 0 && me != FAVOURED -> TOUCH }
  :: d_step { bias != 0 && me == FAVOURED -> TOUCH };
     open_window();
     if
     :: allowed -> load_word(); holding = IS_IDLE
     :: else
     fi;
     if
     :: holding -> store_word(HELD)
     :: else
     fi;
     close_window()
  fi;
  if
  :: !holding -> acquire()
  :: else
  fi
}

/* ---- Unlock ---- */

#define MAY_RESERVE (IN_FULL || scenario == GLIBC_WAIT)

inline release_to_sleepers() {
  if
  :: d_step { TOUCH; drain(me); word = FREE }
  :: d_step { MAY_RESERVE -> TOUCH; drain(me); word = RESERVED; reserved = true }
  fi;
#ifdef MUTANT_READS_ADVICE_AFTER_RELEASE
  TOUCH;
#endif
  if
  :: d_step { reserved && asleep != 0 -> asleep = 0; reserved = false } /* All have the same bit. */
  :: atomic { asleep != 0 -> wake_anybody(); reserved = false }
  :: reserved = false; /* The advice finds nobody. */
#ifndef MUTANT_TRUSTS_STEERED_WAKE_UP
     wake_anybody()
#endif
  fi
}

inline release() {
  if
  :: d_step { MAY_EARN_BIAS -> TOUCH };
     if
#ifndef MUTANT_IGNORES_VETO
     :: vetoes != 0
#endif
     :: else -> release_with_bias()
     fi
  :: true
  fi;
  if
  :: !released ->
     d_step {
       TOUCH;
       drain(me);
       assert(LOCK_OF(word) != FREE);
       released = (LOCK_OF(word) == HELD);
       word = (released -> FREE : word)
     };
     if
     :: released
#ifdef MUTANT_HANDS_OFF_WITHOUT_CAS
     :: !released && me != 1 && locker[2]:answers -> handed_off = true; asleep = asleep & ~BIT(1)
#endif
     :: !released -> release_to_sleepers()
     fi
  :: else
  fi
}

#ifdef MUTANT_TOKEN_RELEASES_ANOTHERS_HOLD
#define MAY_USE_WINDOW (me == FAVOURED)
#else
#define MAY_USE_WINDOW (me == FAVOURED && holding) /* `owner` names the caller. */
#endif

/* The inlined CAS is the same step as the one in release(). */
inline unlock() {
  if
  :: d_step { MAY_USE_WINDOW && bias != 0 -> TOUCH };
     open_window();
     if
     :: allowed -> store_word(IDLE); released = true
     :: else
     fi;
     close_window()
  :: d_step { !(MAY_USE_WINDOW && bias != 0) -> TOUCH }
  fi;
  if
  :: !released -> release()
  :: else
  fi
}

/* ---- glibc's code, which knows only `lock` ---- */

#define exchange_lock(lock) \
  d_step { TOUCH; drain(me); seen = LOCK_OF(word); word = WITH_LOCK(word, lock) }

inline unlock_in_glibc() {
  exchange_lock(FREE);
  if
  :: d_step { seen == CONTENDED -> seen = 0 }; wake_anybody()
  :: d_step { seen != CONTENDED -> seen = 0 }
  fi
}

/* A wait begins with the exchange, and a plain lock with a CAS. */
inline lock_in_glibc() {
  if
  :: d_step { LOCK_OF(word) == FREE -> TOUCH; word = WITH_LOCK(word, HELD) }
  :: do
     :: exchange_lock(CONTENDED);
        if
        :: seen == FREE -> break
        :: d_step { seen != FREE -> seen = 0 }; sleep()
        fi
     od
  fi
}

inline share_with_glibc() {
  d_step { TOUCH; shared_with_glibc = true };
#ifndef MUTANT_GIVES_GLIBC_A_BIASED_MUTEX
  do
  :: end_bias();
     if
     :: d_step { stalled && !window -> stalled = false }
     :: !stalled -> break
     fi
  od;
  atomic { withdraw_veto() }
#endif
}

/* ---- The program ---- */

bool for_stranger, for_favoured; /* A hold that its thread has asked another to release. */
bool favoured_is_done;

inline perhaps_ask_another() {
  if
  :: d_step {
       me == FAVOURED && bias != 0 && !for_stranger ->
       drain(me); for_stranger = true; holding = false
     }
  :: d_step { me == 1 && for_stranger && favoured_is_done -> for_favoured = true; holding = false }
  :: true
  fi
}

inline visit() {
  lock();
  d_step { visits++; last = (visits == VISITS && scenario != FOREIGN_UNLOCK) };
  if
  :: scenario == GLIBC_WAIT && me < 2 && last ->
     critical_section(false, frees);
     share_with_glibc();
     unlock_in_glibc();
     lock_in_glibc()
  :: else
  fi;
  if
  :: holding -> critical_section(last, frees)
  :: d_step { !holding -> users = users - last }
  fi;
  if
  :: scenario == FOREIGN_UNLOCK -> perhaps_ask_another()
  :: else
  fi
}

proctype locker(byte me) {
  byte visits, seen, token, current;
  bool holding, released, allowed, stalled, answers, reserved, cut_short, last, frees;
end:
  do
  :: if
     :: me != STRANGER && visits < VISITS -> visit(); released = !holding
     :: d_step { me == STRANGER && visits == 0 && for_stranger -> visits++ }
     :: d_step { me == FAVOURED && for_favoured -> for_favoured = false }
     fi;
     if
     :: !released -> unlock()
     :: else
     fi;
     atomic {
       if
       :: frees -> d_step { drain(me); freed = true }
       :: else
       fi;
       favoured_is_done = favoured_is_done || (me == FAVOURED && visits == VISITS);
       holding = false; released = false; frees = false
     }
  od
}

proctype revoker_of_another_lock() {
  byte token = 1, current;
  end_biases()
}

/* Having set the scene, it is the favoured thread's CPU. */
init {
  atomic {
#ifdef SCENARIO
    scenario = SCENARIO;
#else
    select(scenario : REVOCATION .. GLIBC_WAIT);
#endif
    run locker(0);
    run locker(1);
    if
    :: scenario == REVOCATION ->
       users = 2; bias = epoch; idle_mark = 2; word = IDLE;
       run revoker_of_another_lock()
    :: scenario == FOREIGN_UNLOCK -> run locker(2); run locker(STRANGER)
    :: else -> run locker(2)
    fi
  };
end:
  do
  :: d_step { nempty(store_buffer) -> commit_store() }
  od
}
