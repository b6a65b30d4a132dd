"""What `make demo` runs."""

import subprocess

import support


def test_the_demo_shows_a_document_and_verifies():
    demo = subprocess.run([support.ROOT / "scripts/demo"], env=support.environment(), text=True,
                          capture_output=True)
    assert demo.returncode == 0, demo.stderr
    assert '"lines": [' in demo.stdout
    assert demo.stdout.splitlines()[-1].startswith("Verified")
