"""The command line. Commands parse, call an operation and print. Heavy libraries are imported where they are used."""
