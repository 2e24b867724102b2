"""Charts, findings in words, transcripts and the HTML report."""
