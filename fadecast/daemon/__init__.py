"""The worker: the Faust app, its metrics and its health."""
