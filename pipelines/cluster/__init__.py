"""Celery workers, Redis and PostgreSQL. Only `services` loads without the `cluster` extra."""
