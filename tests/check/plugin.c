#include <pthread.h>

pthread_mutex_t plugin_mutexes[2];
