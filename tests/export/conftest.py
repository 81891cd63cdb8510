import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from export.runtimes import DuckDB, Onnx, Postgres, Scorecard, SQLite, absent


@pytest.fixture(scope="session")
def postgres():
    """A connection to a server of our own, which listens only on a socket in its folder."""
    import psycopg

    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=0
    )
    if not found:
        absent("PostgreSQL is not installed")
    programs = Path(found).resolve().parent
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--no-locale", "-E", "UTF8", "-A", "trust", "-U", "tester")
        run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-F -h '' -k {folder} -p 5432")
        try:
            place = {"host": folder, "port": 5432, "user": "tester", "dbname": "postgres"}
            with psycopg.connect(**place, autocommit=True) as connection:
                yield connection
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


def start(name, request):
    folder = request.getfixturevalue("tmp_path")
    if name == "postgres":
        return Postgres(folder, request.getfixturevalue("postgres"))
    return {"onnx": Onnx, "duckdb": DuckDB, "sqlite": SQLite, "scorecard": Scorecard}[name](folder)


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def database(request):
    return start(request.param, request)


@pytest.fixture(params=["onnx", "duckdb", "sqlite", "postgres"])
def runtime(request):
    return start(request.param, request)


@pytest.fixture(params=["onnx", "duckdb", "sqlite", "postgres", "scorecard"])
def any_format(request):
    return start(request.param, request)


@pytest.fixture
def scorecard(request):
    return start("scorecard", request)


@pytest.fixture
def onnx(request):
    return start("onnx", request)
