"""Time grids, keys, windows, mappers and policies. No I/O and no clock."""
