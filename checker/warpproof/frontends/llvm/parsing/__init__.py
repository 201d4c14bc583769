"""The text that LLVM prints for a module which it has read and verified."""
