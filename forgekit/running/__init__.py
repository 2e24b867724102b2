"""The scheduler, with its cache, budget, batches and study folder."""
