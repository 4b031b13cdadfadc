"""Usage: python_workload.py OPERATIONS. Four threads compute on the items of a bounded queue."""

import queue
import sys
import time
from concurrent.futures import ThreadPoolExecutor

THREADS = 4


def digit_sum(number: int) -> int:
    return sum(map(int, str(number)))


def consume(items: "queue.Queue[int | None]") -> int:
    total = 0
    while (item := items.get()) is not None:
        total += digit_sum(item)
    return total


def main(operations: int) -> None:
    items: queue.Queue[int | None] = queue.Queue(256)
    start = time.perf_counter()
    with ThreadPoolExecutor(THREADS) as pool:
        sums = [pool.submit(consume, items) for _ in range(THREADS)]
        for item in [*range(operations), *[None] * THREADS]:
            items.put(item)
    seconds = time.perf_counter() - start
    if sum(part.result() for part in sums) != sum(map(digit_sum, range(operations))):
        sys.exit("wrong result: an item was lost or delivered twice")
    print(f"queue: {operations} operations in {seconds:.6f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]))
