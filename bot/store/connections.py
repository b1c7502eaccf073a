"""A machine that vanishes leaves its transactions open on PostgreSQL, and their locks would hold up the others."""

from typing import Any

from sqlalchemy import Engine, event, text


def name_connections(worker: str) -> None:
    """Marks every connection that this process makes from now on, those of DBOS among them."""

    @event.listens_for(Engine, "connect")
    def name(connection: Any, _: object) -> None:
        if hasattr(connection, "pgconn"):
            connection.execute("SELECT set_config('application_name', %s, false)", [f"sargam {worker}"])
            connection.commit()


def end_connections(engine: Engine, worker: str) -> None:
    if engine.name == "postgresql":
        ending = (
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE application_name = :name AND usename = session_user"
        )
        with engine.connect() as connection:
            connection.execute(text(ending), {"name": f"sargam {worker}"})
