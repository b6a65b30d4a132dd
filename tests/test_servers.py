"""The throw-away servers behave as the other tests assume."""

import os
import subprocess
import sys
import time

import psycopg2
import pymongo
import pymysql
import pytest

import servers
import support


def test_postgres_checks_passwords(postgres):
    assert postgres.execute("CREATE TABLE t AS SELECT 1 a; SELECT a FROM t") == [(1,)]
    login = postgres.login()
    psycopg2.connect(login.url).close()
    with pytest.raises(psycopg2.OperationalError, match="password"):
        psycopg2.connect(login.wrong_url)


def test_mysql_checks_passwords(mysql):
    assert mysql.execute("CREATE TABLE t AS SELECT 1 a; SELECT a FROM t") == [(1,)]
    login = mysql.login()
    place = {"host": servers.HOST, "port": mysql.server.port, "user": login.user}
    pymysql.connect(**place, password=login.password).close()
    with pytest.raises(pymysql.OperationalError, match="denied"):
        pymysql.connect(**place, password="other")


def test_mongo_checks_passwords(mongo):
    login = mongo.login()
    with pymongo.MongoClient(login.url) as client:
        client[mongo.name].t.insert_one({"_id": 1})
    assert list(mongo.connection.t.find()) == [{"_id": 1}]
    with pymongo.MongoClient(login.wrong_url) as client:
        with pytest.raises(pymongo.errors.OperationFailure):
            client[mongo.name].t.find_one()


def test_a_killed_run_leaves_no_server():
    support.tool("initdb")
    script = ("import os, servers\n"
              "with servers.temporary_folder():\n"
              "    home = servers.Postgres(os.environ[servers.FOLDER_VARIABLE]).folder\n"
              "    print(home, servers.running_pid(home), flush=True)\n"
              "    os.kill(os.getpid(), 9)")
    run = subprocess.run([sys.executable, "-c", script], cwd=support.ROOT / "tests", text=True,
                         stdout=subprocess.PIPE)
    home, pid = run.stdout.split()
    assert not os.path.exists(home)
    for _ in range(200):
        if not os.path.exists(f"/proc/{pid}/cwd"):
            return
        time.sleep(0.05)
    pytest.fail("the server is still running")
