"""Memory for the executor: where things are, what they hold, and which accesses race."""
