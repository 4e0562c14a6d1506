"""Runs the real `solscreen` command in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "solscreen"]


def environment(**extra):
    plugins = os.pathsep.join([str(ROOT), str(ROOT / "tests" / "support")])
    return os.environ | {"PYTHONPATH": plugins} | extra


def solscreen(*arguments, exit_code=0, **env):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=environment(**env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == exit_code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def solscreen_json(*arguments, **options):
    return json.loads(solscreen(*arguments, "--json", **options).stdout)
