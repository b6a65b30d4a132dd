#!/usr/bin/python3
"""Throw-away PostgreSQL, MariaDB and MongoDB servers on loopback.

A run's servers live in one folder, and each starts when a test first asks for it. They stop when
the run ends, however it ends. To keep them between runs, name the folder yourself:

    export TRANSVASE_SERVERS=/tmp/my-servers
    tests/servers.py url postgres|mysql|mongo     # a fresh database, to try things by hand
    tests/servers.py stop

Where TRANSVASE_MYSQLD is the path of MySQL's own mysqld, that takes MariaDB's place.
"""

import contextlib
import fcntl
import glob
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.parse
from pathlib import Path

import psycopg2
import pymongo
import pymysql
from pymysql.constants import CLIENT

HOST = "127.0.0.1"
FOLDER_VARIABLE = "TRANSVASE_SERVERS"
MYSQLD = os.environ.get("TRANSVASE_MYSQLD")
# It needs escaping in a URL, and is easy to search for in whatever the program prints.
PASSWORD = "s3cret/p@ss:w0rd"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "transvase"


class Missing(Exception):
    """A program that is not installed."""


def find_program(name):
    folders = [os.environ.get("PATH", ""), str(CACHE / "mongodb/bin"), "/usr/sbin"]
    folders += sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True)
    path = shutil.which(name, path=os.pathsep.join(folders))
    if path is None:
        raise Missing(f"{name} is not installed")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def unique_name(prefix):
    return f"{prefix}_{secrets.token_hex(5)}"


def mysql_numbers(count):
    """A table for MySQL and MariaDB alike, whose column `seq` counts from 1."""
    return (f"JSON_TABLE(CONCAT('[0', REPEAT(',0', {count - 1}), ']'),"
            " '$[*]' COLUMNS (seq FOR ORDINALITY)) AS numbers")


@contextlib.contextmanager
def locked(path):
    with open(path, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def run_quietly(command, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout.decode(errors='replace')}")


class Database:
    """One database. `url` is for transvase; `connection` commits each statement."""

    def __init__(self, server, name):
        self.server = server
        self.name = name
        self.url = server.url(name)
        self.connection = self.connect()

    def connect(self):
        """Another connection, for the caller to close."""
        return self.server.connect(self.name)

    def execute(self, sql, parameters=None):
        """Runs one or more statements, and returns the last one's rows as a list of tuples."""
        with self.connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            while isinstance(self.server, Mariadb) and cursor.nextset():
                pass
            return list(cursor.fetchall()) if cursor.description else []

    def login(self, password=PASSWORD):
        """Makes an ordinary role that may use the database's present tables."""
        user = unique_name("user")
        self.server.add_user(self, user, password)
        return Login(self, user, password)

    def close(self):
        self.server.disconnect(self.connection)

    def drop(self):
        self.close()
        self.server.drop(self.name)


class Login:
    def __init__(self, database, user, password):
        self.user = user
        self.password = password
        self.url = database.server.url(database.name, user, password)
        self.wrong_url = database.server.url(database.name, user, "wrong-" + password)


class Server:
    """Starts the server in `folder`, unless another process already has."""

    admin = None
    stop_signal = signal.SIGKILL

    def __init__(self, folder):
        self.folder = Path(folder) / self.name
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with locked(self.folder.with_suffix(".lock")):
            if running_pid(self.folder) is None or not (self.folder / "port").exists():
                self.start()
            self.port = int((self.folder / "port").read_text())

    def start(self):
        self.stop(self.folder.parent)
        self.folder.mkdir()
        self.port = free_port()
        identity = {"cwd": self.folder}
        # PostgreSQL and MariaDB refuse to run as root.
        if os.geteuid() == 0 and self.admin is not None:
            shutil.chown(self.folder, "nobody")
            identity["user"] = "nobody"
        command = self.prepare(self.folder / "data", identity)
        with open(self.folder / "log", "wb") as log:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                       start_new_session=True, **identity)
        (self.folder / "pid").write_text(str(process.pid))
        self.wait_until_ready(process)
        (self.folder / "port").write_text(str(self.port))

    def wait_until_ready(self, process):
        deadline = time.monotonic() + 120
        while process.poll() is None and time.monotonic() < deadline:
            try:
                socket.create_connection((HOST, self.port)).close()
                return self.disconnect(self.connect(self.system_database))
            except (OSError, psycopg2.OperationalError, pymysql.OperationalError):
                time.sleep(0.05)
        raise RuntimeError(f"{self.name} did not start:\n{(self.folder / 'log').read_text()}")

    @classmethod
    def stop(cls, folder):
        home = Path(folder) / cls.name
        if (pid := running_pid(home)) is not None:
            os.kill(pid, cls.stop_signal)
        while running_pid(home) is not None:
            time.sleep(0.02)
        shutil.rmtree(home, ignore_errors=True)

    def url(self, database, user=None, password=None):
        who = user or self.admin or ""
        if password is not None:
            who += ":" + urllib.parse.quote(password, safe="")
        return f"{self.scheme}://{who}{'@' if who else ''}{HOST}:{self.port}/{database}"

    def disconnect(self, connection):
        connection.close()

    def administer(self, sql):
        with contextlib.closing(Database(self, self.system_database)) as system:
            system.execute(sql)

    def create(self):
        """A new, empty database."""
        name = unique_name("test")
        self.administer(f"CREATE DATABASE {name}")
        return Database(self, name)

    def sample(self, name, *scripts):
        """The database `name`, which `scripts` make. They run once in the server's life."""
        loaded = self.folder / f"{name}.loaded"
        with locked(self.folder / f"{name}.lock"):
            if not loaded.exists():
                run_quietly(self.client(), input=b"\n".join(path.read_bytes() for path in scripts))
                loaded.touch()
        return Database(self, name)


def running_pid(home):
    """The id of the server that was started in `home`, unless it has ended."""
    try:
        pid = int((home / "pid").read_text())
        return pid if bytes(home) in Path(f"/proc/{pid}/cmdline").read_bytes() else None
    except (OSError, ValueError):
        return None


class Postgres(Server):
    name = "postgres"
    scheme = "postgresql"
    admin = system_database = "postgres"
    stop_signal = signal.SIGQUIT

    def prepare(self, data, identity):
        programs = Path(find_program("initdb")).resolve().parent
        run_quietly([programs / "initdb", "-D", data, "-U", self.admin, "-A", "trust", "--no-sync",
                     "-E", "UTF8", "--locale=C.UTF-8", "--wal-segsize=1"], **identity)
        (data / "pg_hba.conf").write_text(f"host all {self.admin} {HOST}/32 trust\n"
                                          f"host all all {HOST}/32 scram-sha-256\n")
        settings = {"listen_addresses": HOST, "port": self.port, "unix_socket_directories": "",
                    "fsync": "off", "synchronous_commit": "off", "full_page_writes": "off",
                    "shared_buffers": "64MB", "autovacuum": "off", "wal_level": "minimal",
                    "max_wal_senders": 0, "max_wal_size": "1GB", "timezone": "UTC"}
        return [programs / "postgres", "-D", data] + [f"--{k}={v}" for k, v in settings.items()]

    def connect(self, database):
        connection = psycopg2.connect(self.url(database))
        connection.autocommit = True
        return connection

    def client(self):
        return [find_program("psql"), "-qX", "-v", "ON_ERROR_STOP=1", self.url("postgres")]

    def add_user(self, database, user, password):
        database.execute(f"CREATE ROLE {user} LOGIN PASSWORD %s;"
                         f"GRANT ALL ON SCHEMA public TO {user};"
                         f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {user}", [password])

    def drop(self, name):
        self.administer(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


class Mariadb(Server):
    name = scheme = system_database = "mysql"
    admin = "root"

    def prepare(self, data, identity):
        options = ["--no-defaults", f"--datadir={data}", "--innodb-buffer-pool-size=64M",
                   "--innodb-log-file-size=16M", "--innodb-flush-log-at-trx-commit=0",
                   "--innodb-doublewrite=0", "--innodb-flush-method=nosync", "--debug-no-sync",
                   "--innodb-use-native-aio=0", "--skip-name-resolve"]
        run_quietly([find_program("mariadb-install-db"), *options, "--skip-test-db",
                     "--auth-root-authentication-method=normal"], **identity)
        return [find_program("mariadbd"), *options, f"--bind-address={HOST}",
                f"--port={self.port}", "--socket=socket", "--character-set-server=utf8mb4",
                "--max-allowed-packet=256M", "--default-time-zone=+00:00"]

    def connect(self, database):
        return pymysql.connect(host=HOST, port=self.port, user=self.admin, database=database,
                               autocommit=True, client_flag=CLIENT.MULTI_STATEMENTS)

    def client(self):
        return [find_program("mariadb"), "--no-defaults", "--default-character-set=utf8mb4",
                "-h", HOST, "-P", str(self.port), "-u", self.admin]

    def add_user(self, database, user, password):
        database.execute(f"CREATE USER {user}@'{HOST}' IDENTIFIED BY %s;"
                         f"GRANT ALL ON {database.name}.* TO {user}@'{HOST}'", [password])

    def drop(self, name):
        self.administer(f"SET lock_wait_timeout = 10; DROP DATABASE IF EXISTS {name}")


class Mysql(Mariadb):
    """It offers no TLS until it is asked to, since some tests look into its messages."""

    def prepare(self, data, identity):
        (self.folder / "users.sql").write_text(f"CREATE USER root@'{HOST}';\n"
                                               f"GRANT ALL ON *.* TO root@'{HOST}'"
                                               " WITH GRANT OPTION;\n")
        options = ["--no-defaults", f"--datadir={data}", "--innodb-buffer-pool-size=64M",
                   "--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0",
                   "--innodb-flush-method=nosync", "--innodb-use-native-aio=0", "--sync-binlog=0",
                   "--skip-name-resolve"]
        run_quietly([MYSQLD, *options, "--initialize-insecure",
                     f"--init-file={self.folder}/users.sql"], **identity)
        return [MYSQLD, *options, f"--bind-address={HOST}", f"--port={self.port}", "--mysqlx=0",
                "--socket=socket", "--max-allowed-packet=256M", "--default-time-zone=+00:00",
                "--character-set-server=utf8mb4", "--local-infile", "--tls-version="]

    def offer_tls(self):
        """Returns the path of its new certificate, which is for HOST and its own authority."""
        run_quietly([find_program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes",
                     "-subj", f"/CN={HOST}", "-addext", f"subjectAltName=IP:{HOST}",
                     "-keyout", "key.pem", "-out", "certificate.pem"],
                    cwd=self.folder, user=self.folder.stat().st_uid)
        self.administer(f"SET GLOBAL tls_version = 'TLSv1.2,TLSv1.3', GLOBAL ssl_ca = NULL,"
                        f" GLOBAL ssl_cert = '{self.folder}/certificate.pem',"
                        f" GLOBAL ssl_key = '{self.folder}/key.pem'; ALTER INSTANCE RELOAD TLS")
        return self.folder / "certificate.pem"


class Mongo(Server):
    """Its connections are pymongo databases. It checks a password where one is given."""

    name = "mongo"
    scheme = "mongodb"
    system_database = "admin"

    def prepare(self, data, identity):
        data.mkdir()
        return [find_program("mongod"), "--dbpath", data, "--bind_ip", HOST, "--port",
                str(self.port), "--nounixsocket", "--quiet", "--wiredTigerCacheSizeGB", "0.25",
                "--syncdelay", "3600", "--setParameter", "diagnosticDataCollectionEnabled=false",
                "--setParameter", "enableTestCommands=1"]

    def connect(self, database):
        client = pymongo.MongoClient(HOST, self.port, uuidRepresentation="standard")
        client.admin.command("ping")
        return client[database]

    def disconnect(self, connection):
        connection.client.close()

    def create(self):
        return Database(self, unique_name("test"))

    def add_user(self, database, user, password):
        database.connection.command("createUser", user, pwd=password, roles=["dbOwner"])

    def drop(self, name):
        with pymongo.MongoClient(HOST, self.port) as client:
            client.drop_database(name)


KINDS = {kind.name: kind for kind in (Postgres, Mysql if MYSQLD else Mariadb, Mongo)}


def stop_all(folder):
    for kind in KINDS.values():
        kind.stop(folder)


@contextlib.contextmanager
def temporary_folder():
    """Names a folder for this run's servers. A watcher stops them even if the run is killed."""
    folder = tempfile.mkdtemp(prefix="transvase-servers-")
    os.chmod(folder, 0o711)
    os.environ[FOLDER_VARIABLE] = folder
    with subprocess.Popen([sys.executable, __file__, "watch"], stdin=subprocess.PIPE,
                          start_new_session=True):
        yield


def main(arguments):
    folder = os.environ.get(FOLDER_VARIABLE)
    if folder and arguments == ["watch"]:
        sys.stdin.read()
        stop_all(folder)
        shutil.rmtree(folder)
    elif folder and arguments == ["stop"]:
        stop_all(folder)
    elif folder and len(arguments) == 2 and arguments[0] == "url" and arguments[1] in KINDS:
        print(KINDS[arguments[1]](folder).create().url)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
