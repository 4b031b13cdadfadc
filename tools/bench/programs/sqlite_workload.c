/* Three ordinary ways to use SQLite from a program with threads. It knows nothing of markword.
 *
 *   sqlite-workload scan   [OPERATIONS]   one thread of two reads a table, row by row
 *   sqlite-workload insert [OPERATIONS]   four threads insert rows, with a connection each
 *   sqlite-workload shared [OPERATIONS]   four threads look rows up through one connection
 *
 * The databases are in memory. A wrong result ends the program with status 1. */
#include <pthread.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kThreads = 4, kTableRows = 10000, kNameSize = 32 };

struct Job {
  sqlite3* db;
  int64_t operations;
};

static void require(bool holds, const char* what) {
  if (!holds) {
    fprintf(stderr, "sqlite-workload: failed to %s\n", what);
    _Exit(1);
  }
}

static void execute(sqlite3* db, const char* sql) {
  require(sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK, sql);
}

static sqlite3_stmt* prepare(sqlite3* db, const char* sql) {
  sqlite3_stmt* statement = NULL;
  require(sqlite3_prepare_v2(db, sql, -1, &statement, NULL) == SQLITE_OK, sql);
  return statement;
}

static sqlite3* create_database(void) {
  sqlite3* db = NULL;
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_FULLMUTEX;
  require(sqlite3_open_v2(":memory:", &db, flags, NULL) == SQLITE_OK, "open a database");
  execute(db, "CREATE TABLE item(id INTEGER PRIMARY KEY, name TEXT, price INTEGER)");
  return db;
}

static int64_t price_of(int64_t id) { return id * 7 % 1000; }

static void insert_rows(sqlite3* db, int64_t rows) {
  execute(db, "BEGIN");
  sqlite3_stmt* insert = prepare(db, "INSERT INTO item VALUES(?, ?, ?)");
  for (int64_t id = 0; id < rows; ++id) {
    char name[kNameSize];
    sqlite3_snprintf(sizeof name, name, "item %lld", (long long)id);
    sqlite3_bind_int64(insert, 1, id);
    sqlite3_bind_text(insert, 2, name, -1, SQLITE_TRANSIENT); /* NOLINT(*-int-to-ptr) */
    sqlite3_bind_int64(insert, 3, price_of(id));
    require(sqlite3_step(insert) == SQLITE_DONE, "insert a row");
    sqlite3_reset(insert);
  }
  sqlite3_finalize(insert);
  execute(db, "COMMIT");
}

static void read_row(sqlite3_stmt* select, int64_t id) {
  require(sqlite3_step(select) == SQLITE_ROW && sqlite3_column_int64(select, 0) == id &&
              strncmp((const char*)sqlite3_column_text(select, 1), "item ", 5) == 0 &&
              sqlite3_column_int64(select, 2) == price_of(id),
          "read back a row");
}

static void* scan_table(void* argument) {
  const struct Job* job = argument;
  sqlite3_stmt* select = prepare(job->db, "SELECT id, name, price FROM item");
  for (int64_t i = 0; i < job->operations; ++i) {
    if (i % kTableRows == 0) {
      sqlite3_reset(select);
    }
    read_row(select, i % kTableRows);
  }
  sqlite3_finalize(select);
  return NULL;
}

static void* fill_own_database(void* argument) {
  const struct Job* job = argument;
  sqlite3* db = create_database();
  insert_rows(db, job->operations);
  sqlite3_stmt* count = prepare(db, "SELECT count(*) FROM item");
  require(sqlite3_step(count) == SQLITE_ROW && sqlite3_column_int64(count, 0) == job->operations,
          "count the inserted rows");
  sqlite3_finalize(count);
  sqlite3_close(db);
  return NULL;
}

static void* look_up_rows(void* argument) {
  const struct Job* job = argument;
  sqlite3_stmt* select = prepare(job->db, "SELECT id, name, price FROM item WHERE id = ?");
  for (int64_t i = 0; i < job->operations; ++i) {
    const int64_t id = i * 7919 % kTableRows;
    sqlite3_bind_int64(select, 1, id);
    read_row(select, id);
    sqlite3_reset(select);
  }
  sqlite3_finalize(select);
  return NULL;
}

static const struct Workload {
  const char* name;
  void* (*run)(void*);
  int threads;
  int64_t operations; /* By default, over all threads. */
} kWorkloads[] = {
    {"scan", scan_table, 1, 4000000},
    {"insert", fill_own_database, kThreads, 1000000},
    {"shared", look_up_rows, kThreads, 600000},
};

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void run(const struct Workload* workload, int64_t operations) {
  struct Job job = {create_database(), operations / workload->threads};
  insert_rows(job.db, kTableRows);

  const double start = now();
  pthread_t threads[kThreads];
  for (int i = 0; i < workload->threads; ++i) {
    require(pthread_create(&threads[i], NULL, workload->run, &job) == 0, "start a thread");
  }
  for (int i = 0; i < workload->threads; ++i) {
    pthread_join(threads[i], NULL);
  }
  printf("%s: %lld operations in %.6f s\n", workload->name,
         (long long)job.operations * workload->threads, now() - start);
  sqlite3_close(job.db);
}

int main(int argc, char** argv) {
  for (size_t i = 0; (argc == 2 || argc == 3) && i < sizeof kWorkloads / sizeof *kWorkloads; ++i) {
    char* rest = "";
    const int64_t operations = argc == 3 ? strtoll(argv[2], &rest, 10) : kWorkloads[i].operations;
    if (strcasecmp(argv[1], kWorkloads[i].name) == 0 && *rest == '\0' && operations >= kThreads) {
      run(&kWorkloads[i], operations);
      return 0;
    }
  }
  fputs("usage: sqlite-workload scan|insert|shared [OPERATIONS, at least 4]\n", stderr);
  return 2;
}
