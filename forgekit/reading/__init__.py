"""Files as people save them, read into ideas and judgments."""
