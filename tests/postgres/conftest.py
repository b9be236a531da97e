"""A PostgreSQL server of the tests' own, on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

_USER = "parquetx"


def _programs():
    """Debian keeps the server's programs off the path."""
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        pytest.fail("these tests need PostgreSQL's initdb and pg_ctl", pytrace=False)
    return found[-1].resolve().parent


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def server():
    """Its connection string."""
    programs, port, password = _programs(), _free_port(), secrets.token_hex()
    owner = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    # Another user cannot enter pytest's folders.
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=owner, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(password)
        if owner:
            shutil.chown(folder, owner)
            shutil.chown(Path(folder, "password"), owner)
        login = ["-U", _USER, "--pwfile=password", "--auth=scram-sha-256"]
        run("initdb", *login, "--no-sync", "--no-locale", "--encoding=UTF8")
        settings = f"-h 127.0.0.1 -p {port} -F -c unix_socket_directories="
        run("pg_ctl", "start", "--log=log", "-o", settings)
        try:
            yield f"postgresql://{_USER}:{password}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture
def connection(server, monkeypatch):
    """What a test does in it is rolled back."""
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)  # PGHOSTADDR, for one, would lead to another server.
    with psycopg.connect(server) as connection:
        yield connection
        connection.rollback()
