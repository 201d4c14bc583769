"""Runs one block of a kernel on terms. Thread ids are concrete, data is symbolic, and threads move in lock step."""
