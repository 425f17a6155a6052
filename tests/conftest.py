"""Fixtures that every test folder shares."""

import importlib
import io
import os
import subprocess
import sys
import sysconfig
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import pytest

from treebind.cli import main


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Under `--dist loadgroup` one worker runs a whole folder, so that the folder's modules are compiled once."""
    if config.pluginmanager.hasplugin("xdist"):
        for item in items:
            item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


def _expect(result, status):
    assert "Traceback" not in result.stderr and "internal error" not in result.stderr, result.stderr
    assert status is None or result.status == status, f"exit status {result.status}\n{result.stdout}{result.stderr}"
    return result


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def run_cli():
    """`run_cli("generate", ..., cwd=folder, status=0, env={...})` runs a command in this process, which is quick.

    It asserts the exit status, unless that is None. A variable that `env` maps to None is unset.
    """

    def run(*args, cwd=".", status=0, env=None):
        stdout, stderr = io.StringIO(), io.StringIO()
        with pytest.MonkeyPatch.context() as patch, chdir(cwd), redirect_stdout(stdout), redirect_stderr(stderr):
            for name, value in {"NO_COLOR": "1", **(env or {})}.items():
                patch.delenv(name, raising=False) if value is None else patch.setenv(name, str(value))
            code = main([str(arg) for arg in args])
        return _expect(Result(code, stdout.getvalue(), stderr.getvalue()), status)

    return run


@pytest.fixture(scope="session")
def run_program():
    """Like `run_cli`, for any command in a new process. The folder of this Python's scripts is first on PATH."""

    def run(*command, cwd=".", status=0, env=None):
        path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
        variables = {**os.environ, "PATH": path, **(env or {})}
        done = subprocess.run(
            [str(word) for word in command],
            cwd=cwd,
            env={name: str(value) for name, value in variables.items() if value is not None},
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        return _expect(Result(done.returncode, done.stdout, done.stderr), status)

    return run


@pytest.fixture(scope="session")
def write_files():
    """`write_files(folder, {"a/b.h": text})` writes dedented text, and returns the folder."""

    def write(folder, files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        return folder

    return write


@pytest.fixture(scope="session")
def build_module(run_cli, tmp_path_factory):
    """`build_module("name", *arguments)` runs `treebind build` at -O0 and imports the package.

    The name must be unique among all tests. The output folder is `Path(module.__file__).parent.parent`.
    """

    def build(name, *args, cwd=".", env=None):
        assert name not in sys.modules, f"a module named {name} is imported already"
        output = tmp_path_factory.mktemp(name)
        run_cli("build", "--opt", "0", *args, "--module", name, "-o", output, cwd=cwd, env=env)
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(output)
            return importlib.import_module(name)

    return build
