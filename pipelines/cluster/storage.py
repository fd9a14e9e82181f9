"""Dagster's storage on PostgreSQL. Every process that opens a cluster's instance builds it here, Dagster's own too."""

import os
from typing import Any, Self

from dagster_postgres import DagsterPostgresStorage

from pipelines.cluster.services import POSTGRES, address, claim_database
from pipelines.project.folder import Project

DRIVER = "postgresql+psycopg2"  # the one that dagster-postgres brings, which is not SQLAlchemy's default


class PostgresStorage(DagsterPostgresStorage):
    @classmethod
    def config_type(cls) -> dict[str, Any]:
        return {}

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        # The server stamps rows in the session's time zone, and Dagster reads the stamps as UTC.
        os.environ["PGTZ"] = "UTC"
        storage = cls(f"{DRIVER}://{address(POSTGRES).partition('://')[2]}", inst_data=inst_data)
        claim_database(storage.run_storage, Project.find().root)
        return storage
