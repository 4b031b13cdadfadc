/* On one CPU, a real-time thread is signalled by one of its own priority, which can run only once
 * the wait has begun. The signal must not go to a less urgent waiter. */
#include "realtime.h"

enum { LOW = 2, HIGH = 5 };

static pthread_mutex_t mutex;
static pthread_cond_t cond;
static sem_t about_to_wait;
static atomic_int first_served;

static void* waiter(void* arg) {
  const int priority = (int)(intptr_t)arg;
  become_realtime(priority);
  OK(pthread_mutex_lock(&mutex));
  OK(sem_post(&about_to_wait));
  OK(pthread_cond_wait(&cond, &mutex));
  if (first_served == 0) {
    first_served = priority;
  }
  OK(pthread_cond_signal(&cond));
  OK(pthread_mutex_unlock(&mutex));
  return NULL;
}

int main(void) {
  begin();
  stay_on_this_cpu();
  OK(sem_init(&about_to_wait, 0, 0));
  pthread_t low = spawn_blocked(waiter, (void*)LOW);
  OK(sem_wait(&about_to_wait));
  become_realtime(HIGH);
  pthread_t high = spawn(waiter, (void*)HIGH);
  OK(sem_wait(&about_to_wait));
  OK(pthread_cond_signal(&cond));
  join(high);
  join(low);
  CHECK_EQ(first_served, HIGH);
  return 0;
}
