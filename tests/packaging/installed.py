"""Transvase installed outside the checkout. Only `make test-installed` runs these.

Both installs are built from a clone of the working tree, which is gone before they are used."""

import json
import re
import shutil
import subprocess
import urllib.request
from pathlib import Path
from types import SimpleNamespace

import pytest

import support

# Nothing that this machine's user has added, such as a compiler's cache or another Python.
PLAIN = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C.UTF-8", "HOME": "/nonexistent",
         "CCACHE_DISABLE": "1"}


def run(*command, cwd=None, **variables):
    done = subprocess.run(command, cwd=cwd, env=PLAIN | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The package, what it installs, and what `make install` and `make uninstall` leave."""
    folder = tmp_path_factory.mktemp("installed")
    origin, clone = folder / "origin.git", folder / "clone"
    run("git", "init", "--bare", origin)
    git = ["git", f"--git-dir={origin}", f"--work-tree={support.ROOT}",
           "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run(*git, "add", "--all")
    run(*git, "commit", "--message", "The working tree")
    run("git", "clone", origin.as_uri(), clone)

    # The package is built as it is shipped, so this one may be quick.
    run("make", "install", f"PREFIX={folder}/tools", cwd=clone, CFLAGS="-O0 -g0")
    stage = [f"DESTDIR={folder}/stage", "PREFIX=/opt/tv"]
    run("make", "install", *stage, cwd=clone)
    shutil.copytree(folder / "stage", folder / "staged", symlinks=True)
    (folder / "stage/opt/tv/bin/other").touch()
    run("make", "uninstall", *stage, cwd=clone)

    run("make", "deb", cwd=clone)
    assert run("git", "status", "--porcelain", cwd=clone) == ""
    [package] = [shutil.move(path, folder) for path in clone.glob("build/*.deb")]
    shutil.rmtree(clone)
    (folder / "root").mkdir()
    run("dpkg", f"--root={folder}/root", f"--log={folder}/dpkg.log", "--force-not-root",
        "--force-depends", "--install", package)
    return SimpleNamespace(folder=folder, package=package,
                           prefixes={"package": folder / "root/usr", "clone": folder / "tools"})


@pytest.fixture(params=["package", "clone"])
def prefix(request, made):
    return made.prefixes[request.param]


@pytest.fixture
def shop(prefix, tmp_path):
    """A copy of the installed example."""
    folder = shutil.copytree(prefix / "share/doc/transvase/examples/shop", tmp_path / "shop")
    run("sqlite3", "shop.db", ".read shop.sql", cwd=folder)
    return folder


@pytest.mark.parametrize("ranks", [[], ["-n", "2"]])
def test_it_migrates_and_verifies(prefix, shop, ranks):
    run(prefix / "bin/transvase", "migrate", "--to", "out", *ranks, cwd=shop)
    assert '"lines":[' in (shop / "out/orders.jsonl").read_text()
    verdict = run(prefix / "bin/transvase", "verify", "--to", "out", "--json", cwd=shop)
    assert json.loads(verdict)["equal"]


def test_it_loads_a_connector(prefix, shop):
    run(prefix / "bin/transvase", "migrate", "odbc:Driver=SQLite3;Database=shop.db", "out",
        "--verify", cwd=shop)
    assert list(shop.glob("out/*.jsonl"))


def test_it_serves_the_page(prefix, shop):
    with subprocess.Popen([prefix / "bin/transvase", "ui"], cwd=shop,
                          env=PLAIN, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())[0]
            browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert browser.open(address).read() == (support.ROOT / "web/index.html").read_bytes()
        finally:
            server.terminate()


def test_the_example_of_the_library_builds_and_runs(prefix, made, shop):
    page = (support.ROOT / "docs/library.md").read_text()
    (shop / "pour.c").write_text(re.search(r"```c\n(.*?)```", page, re.S)[1])
    [library] = {path.parent for path in prefix.rglob("libtransvase.so")}
    variables = {"PKG_CONFIG_PATH": library / "pkgconfig", "LD_LIBRARY_PATH": library}
    if prefix == made.prefixes["package"]:
        variables["PKG_CONFIG_SYSROOT_DIR"] = prefix.parent
    commands = re.search(r"```sh\n(.*?)```", page, re.S)[1]
    assert json.loads(run("sh", "-ec", commands, cwd=shop, **variables))["collections"]
    run(prefix / "bin/transvase", "verify", "shop.db", "out", cwd=shop)
    exported = run("nm", "--dynamic", "--defined-only", "-j", library / "libtransvase.so").split()
    assert {name.split("_")[0] for name in exported} == {"transvase"}


def test_the_man_page_and_the_completions_are_installed(prefix):
    for pattern in ["man/man1/transvase.1*", "bash-completion/completions/transvase.bash",
                    "zsh/*/_transvase", "fish/vendor_completions.d/transvase.fish"]:
        assert list((prefix / "share").glob(pattern)), pattern


def test_destdir_stages_and_uninstall_removes_only_ours(made):
    staged = made.folder / "staged"
    assert files_in(staged) == {f"opt/tv/{name}" for name in files_in(made.prefixes["clone"])}
    assert "prefix=/opt/tv\n" in (staged / "opt/tv/lib/pkgconfig/transvase.pc").read_text()
    assert files_in(made.folder / "stage") == {"opt/tv/bin/other"}


def packages_in(field):
    return {entry.split()[0] for entry in field.split(",") if entry.strip()}


def test_the_package_depends_on_each_library_that_it_loads(made):
    program = (made.prefixes["package"] / "bin/transvase").read_bytes()
    libraries = {name.decode() for name in re.findall(rb"(lib[\w.+-]+\.so\.\d+)\0", program)}
    assert {"libpq.so.5", "libmpi.so.40"} <= libraries
    depends = packages_in(run("dpkg-deb", "--field", made.package, "Depends"))
    supplied = {Path(path).name for path in run("dpkg", "--listfiles", *depends).split()}
    assert libraries | {"mpirun.openmpi"} <= supplied


def test_the_package_builds_with_the_listed_packages():
    listed = re.findall(r"(?m)^build +(\S+)", (support.ROOT / "scripts/packages.txt").read_text())
    control = (support.ROOT / "debian/control").read_text()
    field = re.search(r"Build-Depends:(.*?)\n\S", control, re.S)[1]
    assert packages_in(field) ^ set(listed) == {"debhelper-compat", "build-essential"}


def test_the_versions_agree(made):
    version = run(made.prefixes["package"] / "bin/transvase", "--version").split()[1]
    assert run("dpkg-deb", "--field", made.package, "Version").strip() == version
    assert f"\n## {version}\n" in (support.ROOT / "CHANGELOG.md").read_text()
