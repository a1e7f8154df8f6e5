"""These commands are about working sessions, their transcripts and meetings."""
