"""The fleet page, served live from the output topics or written to one file."""
