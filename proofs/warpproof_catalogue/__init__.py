"""The theorems and findings that ship with warpproof, one file a topic."""
