"""The optional language model: its endpoint, what it is asked, and the transcripts it reads."""
