"""A Spark stream that writes five-minute folders, and an hourly job that Partwise runs when the watermark has passed.

partwise serve spark_stream.py
python spark_stream.py http://127.0.0.1:8765    # then put files of {"at": "2026-10-06T10:01:00Z"} lines in incoming/
"""

import sys
from datetime import timedelta
from pathlib import Path

from partwise import Asset, Rerun, asset
from partwise.client import Client


@asset(period="hour", schedule=Asset("clicks", period="5m"), on_late=Rerun(delay=timedelta(seconds=1)))
def hourly_clicks(self, context, outlet_events):
    files = Path("clicks").glob(f"slot={context['partition_key']}*/*.json")
    outlet_events[self].extra = {"clicks": sum(len(file.read_text().splitlines()) for file in files)}


def stream(url):
    from pyspark.sql import SparkSession, functions

    from partwise.integrations.spark import WatermarkListener

    settings = {"spark.sql.session.timeZone": "UTC", "spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "1"}
    settings |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    spark.streams.addListener(WatermarkListener(url, "clicks", query="clicks"))
    partwise = Client(url, retry_for=600)

    def write(batch, _):
        slot = functions.timestamp_seconds(functions.floor(functions.unix_timestamp("at") / 300) * 300)
        rows = batch.withColumn("slot", functions.date_format(slot, "yyyy-MM-dd'T'HH:mm")).persist()
        rows.write.mode("append").partitionBy("slot").json("clicks")
        # Touches: only the watermark says that a slot is complete. Sent inside the batch, they arrive before it.
        touched = [row.slot for row in rows.select("slot").distinct().collect()]
        partwise.emit_many({"asset": "clicks", "key": key, "final": False} for key in touched)
        rows.unpersist()

    Path("incoming").mkdir(exist_ok=True)
    clicks = spark.readStream.schema("at timestamp").option("maxFilesPerTrigger", 1).json("incoming")
    writer = clicks.withWatermark("at", "2 minutes").writeStream.queryName("clicks").foreachBatch(write)
    writer.option("checkpointLocation", "checkpoint").start().awaitTermination()


if __name__ == "__main__":
    stream(sys.argv[1])
