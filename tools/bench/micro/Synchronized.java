import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.Locale;
import java.util.concurrent.Phaser;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/**
 * The main shapes of shapes.hpp on HotSpot's own monitors. It takes the long flags of the native
 * programs, and answers in Google Benchmark's JSON.
 */
final class Synchronized {
  private static final int NOT_OFFERED = 77;
  private static final int BATCH = 1000;

  private static volatile boolean running;
  private static boolean timeWaits;

  private static final class Worker {
    final int index;
    long done;
    long longestWait;

    Worker(int index) {
      this.index = index;
    }

    long beginWait() {
      return timeWaits ? System.nanoTime() : 0;
    }

    void endWait(long start) {
      if (timeWaits) {
        longestWait = Math.max(longestWait, System.nanoTime() - start);
      }
    }
  }

  /** Each shape is its own monitor. */
  private abstract static class Shape {
    long count;

    /** Does one operation, or returns false once the run is over. */
    abstract boolean step(Worker worker) throws InterruptedException;

    /** A short loop, so that it is compiled as a whole method during the warm-up. */
    final long steps(Worker worker) throws InterruptedException {
      int done = 0;
      while (done < BATCH && step(worker)) {
        ++done;
      }
      return done;
    }
  }

  private static final class Counter extends Shape {
    @Override
    boolean step(Worker worker) {
      if (!running) {
        return false;
      }
      long start = worker.beginWait();
      synchronized (this) {
        worker.endWait(start);
        ++count;
      }
      return true;
    }
  }

  private static final class SleepHold extends Shape {
    @Override
    boolean step(Worker worker) {
      if (!running) {
        return false;
      }
      long start = worker.beginWait();
      synchronized (this) {
        worker.endWait(start);
        long before = count;
        LockSupport.parkNanos(100_000);
        count = before + 1;
      }
      return true;
    }
  }

  /** Even threads put tokens into a queue of some capacity, and odd threads take them out. */
  private static final class Queue extends Shape {
    private final long[] items;
    private long head;
    private long tail;
    private int producers;

    Queue(int capacity, int producers) {
      this.items = new long[capacity];
      this.producers = producers;
    }

    @Override
    boolean step(Worker worker) throws InterruptedException {
      long start = worker.beginWait();
      synchronized (this) {
        boolean stepped = worker.index % 2 == 0 ? push() : pop();
        worker.endWait(start);
        count += stepped ? 1 : 0;
        notifyAll();
        return stepped;
      }
    }

    private boolean push() throws InterruptedException {
      if (!running) {
        --producers;
        return false;
      }
      while (tail - head == items.length) {
        wait();
      }
      items[(int) (tail % items.length)] = tail++;
      return true;
    }

    private boolean pop() throws InterruptedException {
      while (head == tail && producers > 0) {
        wait();
      }
      if (head == tail) {
        return false;
      }
      check(items[(int) (head % items.length)] == head++, "an item out of order");
      return true;
    }
  }

  private static void check(boolean holds, String what) {
    if (!holds) {
      System.err.println("wrong result: " + what);
      System.exit(1);
    }
  }

  private static long cpuNanos() {
    var system = ManagementFactory.getOperatingSystemMXBean();
    return ((com.sun.management.OperatingSystemMXBean) system).getProcessCpuTime();
  }

  private static void work(Shape shape, Worker worker, Phaser gate) {
    gate.arriveAndAwaitAdvance();
    try {
      for (long done = BATCH; done == BATCH; worker.done += done) {
        done = shape.steps(worker);
      }
    } catch (InterruptedException e) {
      check(false, "interrupted");
    }
  }

  private record Outcome(Worker[] workers, long realNanos, long cpuNanos) {}

  private static Outcome run(Shape shape, int threads, double seconds) throws InterruptedException {
    var workers = new Worker[threads];
    var team = new Thread[threads];
    var gate = new Phaser(threads + 1);
    running = true;
    for (int i = 0; i < threads; ++i) {
      int index = i;
      team[i] = new Thread(() -> work(shape, workers[index] = new Worker(index), gate));
      team[i].start();
    }
    long cpuStart = cpuNanos();
    long start = System.nanoTime();
    gate.arriveAndAwaitAdvance();
    Thread.sleep((long) (seconds * 1000));
    running = false;
    for (Thread thread : team) {
      thread.join();
    }
    var outcome = new Outcome(workers, System.nanoTime() - start, cpuNanos() - cpuStart);
    check(shape.count == Arrays.stream(workers).mapToLong(w -> w.done).sum(), "lost an update");
    return outcome;
  }

  private static void report(Outcome outcome) {
    Worker[] workers = outcome.workers;
    double sum = Arrays.stream(workers).mapToDouble(w -> w.done).sum();
    double squares = Arrays.stream(workers).mapToDouble(w -> (double) w.done * w.done).sum();
    double longest = Arrays.stream(workers).mapToLong(w -> w.longestWait).max().orElseThrow();
    String shares = "\"fairness\": %g, \"longest_wait\": %g, ";
    System.out.printf(
        Locale.ROOT,
        "{\"benchmarks\": [{%s\"real_time\": %d, \"cpu_time\": %d, \"items_per_second\": %g}]}%n",
        workers.length == 1
            ? ""
            : String.format(
                Locale.ROOT, shares, sum * sum / (workers.length * squares), longest / 1e9),
        outcome.realNanos,
        outcome.cpuNanos,
        sum * 1e9 / outcome.realNanos);
  }

  private static String flag(String[] args, String prefix, String otherwise) {
    var given = Arrays.stream(args).filter(arg -> arg.startsWith(prefix));
    return given.map(arg -> arg.substring(prefix.length())).findFirst().orElse(otherwise);
  }

  public static void main(String[] args) throws InterruptedException {
    int asked = Integer.parseInt(flag(args, "--threads=", "2"));
    double seconds = Double.parseDouble(flag(args, "--seconds=", "1"));
    timeWaits = Arrays.asList(args).contains("--waits");
    Supplier<Shape> shape =
        switch (args[0]) {
          case "uncontended", "recursive", "counter" -> Counter::new;
          case "sleep-hold" -> SleepHold::new;
          case "wait-ping-pong" -> () -> new Queue(1, 1); // One slot makes the two take turns.
          case "wait-queue" -> () -> new Queue(64, asked / 2);
          default -> null;
        };
    if (shape == null) {
      System.exit(NOT_OFFERED);
    }
    // A virtual machine always has other threads.
    int threads = args[0].equals("uncontended") || args[0].equals("recursive") ? 1 : asked;
    for (int warmUp = 0; warmUp < 4; ++warmUp) {
      run(shape.get(), threads, 0.05);
    }
    report(run(shape.get(), threads, seconds));
  }
}
