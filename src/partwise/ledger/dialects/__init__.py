"""All that differs between SQLite and PostgreSQL.

Both run one writing transaction at a time. Ids therefore commit in order, and no decision races another.
"""
