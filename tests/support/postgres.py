"""A real PostgreSQL server, at SOLSCREEN_TEST_POSTGRES, in which tests make their own databases."""

import importlib.util
import os
import secrets
from contextlib import contextmanager

import pytest
from sqlalchemy import make_url

from solscreen_db import schema


def give_up(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need(module):
    if importlib.util.find_spec(module) is None:
        give_up(f"needs the Python package {module}")


@contextmanager
def new_database():
    if not (server := os.environ.get("SOLSCREEN_TEST_POSTGRES")):
        give_up("needs SOLSCREEN_TEST_POSTGRES, the URL of a PostgreSQL server")
    need("psycopg")
    name = f"solscreen_test_{secrets.token_hex(4)}"
    engine = schema.connect(server, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield make_url(server).set(database=name).render_as_string(hide_password=False)
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


def cut_connections(url):
    """As a restart of the database would. It touches only the test's own database."""
    engine = schema.connect(url)
    with engine.connect() as connection:
        connection.exec_driver_sql(
            "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
    engine.dispose()
