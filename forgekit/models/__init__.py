"""One file a back end, and their names and prices."""
