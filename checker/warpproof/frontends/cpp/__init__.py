"""What all compiled front ends share: warpproof.cuh, its types, and the user's source text."""

from pathlib import Path

INCLUDE_DIR = Path(__file__).parent / "include"  # holds warpproof.cuh
