"""What the clock starts: cron ticks, and the partitions of Dags that must notice a silent producer."""
