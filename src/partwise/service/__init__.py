"""What keeps running: the scheduler's loop and the reloading of definitions, and the operations that they serve."""
