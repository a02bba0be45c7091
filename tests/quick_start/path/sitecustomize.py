"""Python runs this file at the start of each program that a test starts.

Such a program spends most of its short life on imports, which make many objects and little garbage. The
garbage collector would search those objects many times, and once more when the program ends.
"""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)
