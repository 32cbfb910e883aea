"""Parts, their statuses and notices, and their LTB dates."""
