"""Claims about compiled code. This joins a front end, an execution and a goal."""
