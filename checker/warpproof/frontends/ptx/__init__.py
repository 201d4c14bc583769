"""The CUDA front end: from source to PTX, and from PTX to a program that `simt` runs."""
