"""The only code that issues a verdict. It replays every model that a step offers before it believes it."""
