/* Biased and thin locking: fast_path.h, lib/monitor/lock.cpp, lib/monitor/revocation.cpp and
 * lib/bias/bias.cpp.
 *
 * Threads enter and exit one lock, which starts biased to the first. Their stores to their lock
 * records wait in store buffers, as on x86. Meanwhile a revoker of some other lock ends the first
 * thread's epoch. A lock that is left held by nobody shows as an invalid end state.
 * Revocation is bounded if no thread gets more than one bias past a veto.
 *
 * Left out: inflation, nesting, slot collisions, and any ordering weaker than x86's. Both kinds of
 * handshake are one step that empties the owner's buffer. */

#ifndef THREADS
#define THREADS 2
#endif
#ifdef MUTANT_TRUSTS_EPOCH_BEFORE_ITS_HANDSHAKE
#define VISITS 1 /* With more, the search takes long to get to the fault. */
#endif
#ifndef VISITS
#define VISITS (me == 0 -> 3 : 2)
#endif

#include "lifetime.inc"

/* The mark word. Streaks are left out, so any entry to an unlocked word may earn a bias. */
#define UNLOCKED 0
#define THIN(thread) (4 + (thread))
#define CONVERTED(thread) (8 + (thread))
#define BIASED(thread, epoch) (16 + 4 * (epoch) + (thread))
#define IS_BIASED(mark) ((mark) >= 16)
#define THREAD_OF(mark) ((mark) % 4)
#define EPOCH_OF(mark) ((mark) / 4 - 4)
byte word = BIASED(0, 0);

mtype = { LEAVING, NAMES_LOCK, FREE };
mtype record[THREADS] = FREE; /* Each thread's home record, as other CPUs see it. */
chan store_buffer[THREADS] = [3] of { mtype };
byte epoch[THREADS];
byte fenced[THREADS];
#define TOKEN BIASED(me, epoch[me])

byte vetoes, biased_past_veto; /* Sets of threads. */
#define BIT(thread) (1 << (thread))
#ifdef MUTANT_IGNORES_VETO
#define MAY_BIAS true
#else
#define MAY_BIAS (vetoes == 0)
#endif

/* Only inside a d_step. */
inline drain(thread) {
  do
  :: nempty(store_buffer[thread]) -> store_buffer[thread]?record[thread]
  :: empty(store_buffer[thread]) -> break
  od;
  skip
}

inline store_record(value) {
  atomic { store_buffer[me]!value; own_record = value }
}

inline load_word() {
  d_step { TOUCH; mark = word }
}

#define cas_word(expected, desired) \
  d_step { TOUCH; drain(me); changed = (word == expected); word = (changed -> desired : word) }

/* Leaves the token or the thin word in `token`. */
inline take_word(expected, thin_word) {
  if
  :: d_step { MAY_BIAS -> token = TOKEN }
  :: token = thin_word
  fi;
  atomic {
    cas_word(expected, token);
    if
    :: changed && IS_BIASED(token) && vetoes != 0 ->
       assert(!(biased_past_veto & BIT(me)));
       biased_past_veto = biased_past_veto | BIT(me)
    :: else
    fi
  }
}

inline publish(value) {
#ifdef MUTANT_LOADS_TOKEN_BEFORE_PUBLISHING
  token = TOKEN;
  store_record(value);
  load_word()
#else
  store_record(value);
  load_word();
  token = TOKEN
#endif
}

inline fence_epoch() {
  epoch[owner] = (epoch[owner] == ended -> ended + 1 : epoch[owner]);
  current = epoch[owner];
#ifndef MUTANT_SKIPS_HANDSHAKE
  d_step { drain(owner) };
#endif
  d_step { fenced[owner] = (fenced[owner] < current -> current : fenced[owner]); current = 0 }
}

#ifdef MUTANT_TRUSTS_EPOCH_BEFORE_ITS_HANDSHAKE
#define NEEDS_HANDSHAKE (EPOCH_OF(mark) >= epoch[owner])
#else
#define NEEDS_HANDSHAKE (EPOCH_OF(mark) >= fenced[owner])
#endif

inline revoke() {
  d_step { drain(me); vetoes = vetoes | BIT(me); owner = THREAD_OF(mark) };
  if
  :: owner != me && NEEDS_HANDSHAKE -> ended = EPOCH_OF(mark); fence_epoch()
  :: else
  fi;
  seen = (owner == me -> own_record : record[owner]);
  if
  :: seen == LEAVING -> record[owner] != LEAVING || word != mark /* Naps. */
  :: else -> cas_word(mark, (seen == NAMES_LOCK -> CONVERTED(owner) : UNLOCKED))
  fi;
  d_step { owner = 0; ended = 0; seen = FREE; changed = false }
}

/* Leaves `changed` true if the published record has become a hold. */
inline keep_published() {
  do
  :: load_word();
     if
     :: IS_BIASED(mark) && THREAD_OF(mark) == me ->
        take_word(mark, CONVERTED(me));
        if
        :: changed -> break
        :: else
        fi
#ifndef MUTANT_OVERLOOKS_GRANT
     :: mark == CONVERTED(me) -> changed = true; break
#endif
     :: else -> store_record(FREE); break
     fi
  od
}

inline take_unlocked() {
  store_record(NAMES_LOCK);
  take_word(UNLOCKED, THIN(me));
  if
  :: changed -> thin = (token == THIN(me))
  :: else -> store_record(FREE)
  fi
}

inline enter() {
  publish(NAMES_LOCK);
  if
  :: mark == token -> changed = true
  :: mark == UNLOCKED -> cas_word(UNLOCKED, THIN(me)); thin = changed
  :: mark != token
  fi;
  if
  :: !changed -> keep_published()
  :: else
  fi;
  do
  :: changed -> break
  :: d_step { !changed && (word == UNLOCKED || IS_BIASED(word)) -> TOUCH; mark = word; token = 0 };
     if
     :: mark == UNLOCKED -> take_unlocked()
     :: else -> revoke()
     fi
  od;
  atomic { vetoes = vetoes & ~BIT(me); biased_past_veto = (vetoes == 0 -> 0 : biased_past_veto) }
}

inline exit_slowly() {
  do
  :: load_word();
     if
     :: IS_BIASED(mark) -> assert(THREAD_OF(mark) == me); cas_word(mark, CONVERTED(me))
     :: else -> assert(mark == CONVERTED(me)); cas_word(mark, UNLOCKED); break
     fi
  od
}

#if defined(MUTANT_LEAVES_UNANNOUNCED)
#define WHILE_LEAVING NAMES_LOCK
#elif defined(MUTANT_RELEASES_BEFORE_COMPARING)
#define WHILE_LEAVING FREE
#else
#define WHILE_LEAVING LEAVING
#endif

inline exit() {
  if
  :: thin -> cas_word(THIN(me), UNLOCKED); assert(changed)
  :: else ->
     publish(WHILE_LEAVING);
     if
     :: mark != token -> store_record(NAMES_LOCK); exit_slowly()
     :: else
     fi
  fi;
  store_record(FREE)
}

active [THREADS] proctype locker() {
  byte me = _pid, visits, mark, token, owner, ended, current;
  mtype own_record = FREE, seen = FREE;
  bool changed, thin, frees;
  do
  :: visits < VISITS ->
     enter();
     atomic { visits++; mark = 0; token = 0; changed = false };
     critical_section(visits == VISITS, frees);
     exit();
     d_step { freed = freed || frees; mark = 0; token = 0; changed = false; thin = false }
  :: else -> break
  od
}

active [THREADS] proctype cpu() {
  byte thread = _pid - THREADS;
end:
  do
  :: store_buffer[thread]?record[thread]
  od
}

active proctype revoker_of_another_lock() {
  byte owner = 0, ended = 0, current;
  fence_epoch()
}
