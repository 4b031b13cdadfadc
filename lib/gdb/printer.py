"""Lets gdb print an mw_monitor_t or a markword::Monitor as what its word means.

It only reads memory, so it works on a core file, and it needs no debug information for the library.
fast_path.h and mark_word.hpp draw the word.
"""

from typing import NamedTuple

import gdb

UNLOCKED, BIASED, THIN, INFLATED = range(4)
LAST_THREAD, HASHED = 0xF7FFF, 0xFFFFF
NO_SLOT, HASHED_BIAS = 64, 65  # What a thin word may have in place of a slot.
MULTIPLIER = 0x9E3779B1

LOCK_RECORD_SIZE, DEPTH_IN_LOCK_RECORD = 32, 24
CHUNK_SIZE, CHUNKS_IN_TABLE, LISTED_CHUNKS = 65536, 8, 128
CLOCK_IN_SAFEPOINT = 16


def bits(word: int, shift: int, width: int) -> int:
    return word >> shift & (1 << width) - 1


def read(address: int, ctype: str = "unsigned long") -> int:
    return int(gdb.Value(address).cast(gdb.lookup_type(ctype).pointer()).dereference())


class Hold(NamedTuple):
    lock: int
    depth: int


class Thread:
    """A thread by the id that words bear. Without its record, that id is all that is known."""

    def __init__(self, number: int) -> None:
        self.name = f"thread record {number}"
        self.record = 0
        try:
            self.find_record(number)
        except gdb.error:
            self.record = 0

    def find_record(self, number: int) -> None:
        layout = int(gdb.parse_and_eval("(unsigned long) &mw_internal_private_gdb_layout"))
        table, size, safepoint = (read(layout + 8 * field) for field in range(3))
        index, place = divmod(number - 1, CHUNK_SIZE // size)
        chunk = read(table + CHUNKS_IN_TABLE + 8 * index) if 0 <= index < LISTED_CHUNKS else 0
        if chunk == 0:
            return
        self.record = chunk + place * size
        tid = ~(read(self.record + safepoint + CLOCK_IN_SAFEPOINT, "int") >> 3)
        self.name = f"a thread that has gone (LWP {tid})"
        for thread in gdb.selected_inferior().threads():
            if thread.ptid[1] == tid:
                self.name = f"thread {thread.num} (LWP {tid})"

    def hold(self, slot: int) -> Hold:
        record = self.record + slot * LOCK_RECORD_SIZE
        return Hold(read(record) & ~1, read(record + DEPTH_IN_LOCK_RECORD, "unsigned int") + 1)


def depth_by_record(thread: Thread, slot: int, address: int) -> list[str]:
    hold = thread.hold(slot) if thread.record != 0 else None
    return [f"depth {hold.depth}"] if hold is not None and hold.lock == address else []


def describe_bias(thread: Thread, address: int) -> list[str]:
    home = bits((address >> 3) * MULTIPLIER, 26, 6)
    depth = depth_by_record(thread, home, address)
    is_known = thread.record != 0 and address != 0
    return [f"biased to {thread.name}", *(["held", *depth] if depth else ["free"] * is_known)]


def describe_thin(word: int, thread: Thread, address: int) -> list[str]:
    slot, rest = bits(word, 32, 7), bits(word, 40, 24)
    if slot == NO_SLOT:
        return ["thin", f"held by {thread.name}", f"depth {rest + 1}"]
    if slot == HASHED_BIAS:
        parts = describe_bias(thread, address)
    else:
        parts = ["thin", f"held by {thread.name}", *depth_by_record(thread, slot, address)]
    return parts + [f"hash {bits(rest * MULTIPLIER, 0, 32):#x}"] * (rest != 0)


def describe(word: int, address: int) -> str:
    """`address` is 0 for a word that is not in memory."""
    tag, age, number, payload = bits(word, 0, 2), bits(word, 2, 4), bits(word, 12, 20), word >> 32
    if tag == BIASED and number > LAST_THREAD:
        return f"marked, forwarded to {payload << 28 | bits(word, 2, 25) << 3:#x}"
    if tag == UNLOCKED:
        parts = ["unlocked"] + [f"hash {payload:#x}"] * (number == HASHED)
    elif tag == BIASED:
        parts = describe_bias(Thread(number), address)
    elif tag == THIN:
        parts = describe_thin(word, Thread(number), address)
    else:
        parts = ["inflated", f"held by {Thread(number).name}" if number != 0 else "free"]
    return ", ".join(parts + [f"age {age}"] * (age != 0))


class MonitorPrinter:
    def __init__(self, word: gdb.Value) -> None:
        self.word = word

    def to_string(self) -> str:
        if self.word.is_optimized_out:
            return "<optimized out>"
        address = self.word.address
        return f"<{describe(int(self.word), 0 if address is None else int(address))}>"


def find_printer(value: gdb.Value) -> MonitorPrinter | None:
    tag = value.type.strip_typedefs().tag
    if tag == "markword::Monitor":
        return MonitorPrinter(value["monitor_"]["mw_internal_word"])
    return MonitorPrinter(value["mw_internal_word"]) if tag == "mw_monitor" else None


find_printer.__name__ = "markword"  # For `info pretty-printer`.
library = gdb.current_objfile()  # None under `source`.
(library.pretty_printers if library else gdb.pretty_printers).append(find_printer)
