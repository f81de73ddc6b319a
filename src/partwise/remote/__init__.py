"""Workers on other machines. Celery carries the calls to work; the ledger decides who runs what."""
