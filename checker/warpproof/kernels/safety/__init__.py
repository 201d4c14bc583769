"""From the summary of one thread to conditions on all: bounds, barriers, races, unset values, and what is written.

A condition says that a failure exists. It holds of every real failure, so to rule it out is a proof.
"""
