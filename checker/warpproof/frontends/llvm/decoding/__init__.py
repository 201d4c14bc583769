"""From parsed statements to the instructions of `simt`."""
