"""The Python front end: claims, traced on symbolic values."""
