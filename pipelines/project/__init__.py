"""A project's folder: its settings, its store, and the processes at work in it."""
