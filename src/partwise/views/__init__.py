"""What users see: read models shared by the API, the command line, the pages and `Simulation`."""
