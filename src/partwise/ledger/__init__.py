"""The database: its schema, its migrations, and all the SQL."""
