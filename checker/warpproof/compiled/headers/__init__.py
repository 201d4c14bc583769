"""Claims that warpproof writes itself, one for each function of a header."""
