"""Helpers shared by the tests.

arrays        dtypes, seeded test data and memory layouts
reference     expected results, computed without minmax
calls         binding a reduction to its options; iterating over the ISAs
assertions    comparing results with the reference on every ISA and thread count
guard_pages   arrays adjacent to inaccessible pages
subprocesses  running part of a test in a new interpreter
memory        measuring peak memory, in a subprocess
interrupts    sending SIGINT during a call, in a subprocess
"""
