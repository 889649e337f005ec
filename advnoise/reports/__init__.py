"""What is said of a run: its figures, as data, sentences, tables and plots."""
