"""A real PostgreSQL on loopback."""

import os
import shutil
import subprocess
from pathlib import Path

from support.servers import program


class Postgres:
    def __init__(self, environment, port, folder):
        self.bin = (
            Path(program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin")))).resolve().parent
        )
        self.port, self.data, self.user = port, folder / "data", "postgres" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(folder, self.user)
        (password := folder / "password").write_text(environment["POSTGRES_PASSWORD"])
        name = f"--username={environment['POSTGRES_USER']}"
        self.run(
            "initdb",
            f"--pgdata={self.data}",
            name,
            f"--pwfile={password}",
            "--auth-host=scram-sha-256",
            "--auth-local=trust",
            "--no-sync",
        )
        self.start()
        self.run("createdb", name, environment["POSTGRES_DB"])

    def run(self, name, *arguments, check=True, **options):
        local = os.environ | {"PGHOST": str(self.data), "PGPORT": self.port}
        command = [self.bin / name, *arguments]
        return subprocess.run(
            command, user=self.user, cwd="/", env=local, check=check, stdout=subprocess.PIPE, **options
        ).stdout

    def start(self):
        self.run(
            "pg_ctl",
            "start",
            f"--pgdata={self.data}",
            f"--log={self.data}/log",
            f"--options=-h 127.0.0.1 -p {self.port} -k {self.data}",
        )

    def stop(self):
        self.run("pg_ctl", "stop", f"--pgdata={self.data}", "--mode=immediate", check=False)
