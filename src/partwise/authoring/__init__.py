"""What a definitions file is written with: assets, Dags, tasks and timetables. No I/O and no clock."""
