"""All that needs attention, grouped by root cause. `survey.py` puts the parts together."""
