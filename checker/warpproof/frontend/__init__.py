"""The CUDA front end: from a .cu or .ptx file to obligations."""

from pathlib import Path

__all__ = ["INCLUDE_DIR"]

INCLUDE_DIR = Path(__file__).parent / "include"  # holds warpproof.cuh
