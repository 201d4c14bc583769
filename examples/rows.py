"""A kernel whose index wraps on a large tensor, and its repair. Run `warpproof prove examples/rows.py`."""

from gpuspec import f32, integer, s32
from warpproof import assume, buffer, claim, kernel


@claim
def scale_rows_is_safe(rows: s32, cols: s32):
    assume((rows >= 1) & (cols >= 1) & (cols <= 8192))
    x = buffer(f32, integer(rows) * integer(cols))
    kernel("rows.cu", "scale_rows")[rows, 256](x, cols, 0.5)


@claim
def scale_rows_repaired_is_safe(rows: s32, cols: s32):
    assume((rows >= 1) & (cols >= 1) & (cols <= 8192))
    x = buffer(f32, integer(rows) * integer(cols))
    kernel("rows.cu", "scale_rows_repaired")[rows, 256](x, cols, 0.5)
