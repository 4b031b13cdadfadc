import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.Executors;

/** Sums numbers that four threads pass through a short queue, with garbage for the collector. */
public class Pipeline {
  static final int PRODUCERS = 4;
  static final int ITEMS = 50_000;

  public static void main(String[] arguments) throws InterruptedException {
    var queue = new ArrayBlockingQueue<long[]>(16);
    var pool = Executors.newFixedThreadPool(PRODUCERS);
    for (int producer = 0; producer < PRODUCERS; producer++) {
      pool.submit(() -> {
        for (int i = 0; i < ITEMS; i++) {
          var item = new long[512];
          item[0] = i;
          queue.put(item);
        }
        return null;
      });
    }
    long sum = 0;
    for (int i = 0; i < PRODUCERS * ITEMS; i++) {
      sum += queue.take()[0];
    }
    pool.shutdown();
    System.out.println(sum);
  }
}
