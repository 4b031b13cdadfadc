/* futex/parker.hpp: a place to sleep for each thread, with a permit. */

mtype:parker = { SLEEPING, PERMIT, AWAKE };
mtype:parker parker[THREADS] = AWAKE;

/* A sleep that is to end by itself is chosen before it begins. If it were a way out of every sleep,
 * it would rescue a thread whose wake-up was lost. */
inline park(may_be_cut_short, cut_short) {
  if
  :: d_step { parker[me] == PERMIT -> parker[me] = AWAKE }
  :: atomic {
       parker[me] != PERMIT -> parker[me] = SLEEPING;
       if
       :: may_be_cut_short -> cut_short = true
       :: true
       fi
     };
     d_step { cut_short || parker[me] == PERMIT -> parker[me] = AWAKE }
  fi
}

#define unpark(thread) parker[thread] = PERMIT
