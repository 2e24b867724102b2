"""The protocols that question a judge."""
