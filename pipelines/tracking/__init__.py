"""A project's records in MLflow: runs, artifacts and the registered champion."""
