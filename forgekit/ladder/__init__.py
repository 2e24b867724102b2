"""The king-of-the-hill ladder."""
