"""The one lock of all profilers and traces."""

import os
import threading

lock = threading.RLock()

# Or a child could find it held for ever, by a thread that it does not have.
os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
