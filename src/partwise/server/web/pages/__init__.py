"""What each page shows, gathered in one read of the ledger. A module has the pages of one kind of thing."""
