"""Whole launches, for every block and every size.

`thread` runs one arbitrary thread and sums up what it does. `safety` states from that what must never happen, which
is an over-approximation. `concrete` runs a launch at one input, to confirm a failure. `sequence` joins them.
"""
