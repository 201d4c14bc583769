"""What a project says once, so that no command need repeat it."""
