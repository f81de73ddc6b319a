"""What an operator can do. Each action is written to the audit trail."""
