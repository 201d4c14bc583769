"""What each kind of instruction does to a group of threads.

A handler returns True if it has moved the state or put it aside. Otherwise the next instruction follows.
"""
