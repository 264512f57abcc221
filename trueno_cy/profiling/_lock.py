"""The one lock of all profilers and traces."""

import threading

from trueno_cy._runtime.machine import at_fork

lock = threading.RLock()

# Or a child could find it held for ever, by a thread that it does not have.
at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
