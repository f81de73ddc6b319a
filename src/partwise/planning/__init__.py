"""From facts and the time to decisions. No I/O and no clock."""
