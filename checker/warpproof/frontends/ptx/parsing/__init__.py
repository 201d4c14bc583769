"""Reading PTX: an index of a module, a parser for its parts, and functions laid out for execution."""
