"""Uses the library through ctypes, which loads it late and calls only exported functions."""

import ctypes
import errno
import threading

library = ctypes.CDLL("libmarkword.so.2")
word = ctypes.c_uint64()
monitor = ctypes.byref(word)
messages = []


def send():
    library.mw_enter(monitor)
    messages.append("hello")
    library.mw_notify(monitor)
    library.mw_exit(monitor)


assert library.mw_enter(monitor) == 0
sender = threading.Thread(target=send)
sender.start()
assert library.mw_wait(monitor) == 0
assert messages == ["hello"]
assert library.mw_exit(monitor) == 0
assert library.mw_exit(monitor) == errno.EPERM
sender.join()
