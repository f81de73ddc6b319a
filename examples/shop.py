"""A shop's reports. `partwise demo --serve` runs this file, and stops its orders six hours before now."""

from datetime import timedelta

from partwise import After, Asset, asset

SOON, LATER = timedelta(minutes=15), timedelta(hours=2)

orders = Asset("orders", period="5m")


@asset(period="hour", schedule=After(timedelta(minutes=1)))
def payments() -> None:
    """Fetches each hour's settled payments."""


@asset(period="hour", schedule=orders, overdue_after=SOON)
def clean_orders() -> None:
    """Drops test orders and repeats."""


@asset(period="hour", schedule=orders, overdue_after=SOON)
def fraud_scores() -> None:
    """Scores each order."""


@asset(period="hour", schedule=clean_orders & payments, overdue_after=SOON)
def hourly_revenue() -> None:
    """Matches orders with their payments."""


@asset(period="hour", schedule=clean_orders, overdue_after=SOON)
def stock_levels() -> None:
    """Takes what was sold off the stock."""


@asset(period="day", schedule=hourly_revenue & fraud_scores, overdue_after=LATER)
def daily_report() -> None:
    """The day's revenue, without the orders that look like fraud."""


@asset(period="day", schedule=payments, overdue_after=LATER)
def payouts() -> None:
    """Pays the sellers."""
