"""A project on one machine, with Dagster and MLflow on SQLite in its own folder."""
