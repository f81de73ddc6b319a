"""Work that runs beside scheduling: pruning, and sending alerts."""
