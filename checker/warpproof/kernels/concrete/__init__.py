"""Runs launches at one input, thread by thread. A fault here is one of a real execution, so it refutes the claim."""
