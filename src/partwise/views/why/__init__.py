"""Why a partition waits or is stale: its causes, followed up the graph to what someone can act on."""
