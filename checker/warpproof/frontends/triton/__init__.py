"""Triton functions, specialised and compiled to PTX as Triton's run time would. Its modules need the extra [triton]."""
