"""Runs contenders in turn, and prints their CPU times beside each other."""

import os
import statistics
import subprocess
import sys
import tempfile
import venv
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]


class BenchmarkError(Exception):
    """A missing prerequisite, a failed command or a wrong result."""


class Run(NamedTuple):
    seconds: float
    """User and system time, of child processes too."""
    peak_bytes: int
    output: str


@dataclass(frozen=True)
class Figure:
    """One line of the results: treebind's samples, and those of what it is compared with."""

    work: str
    samples: list[float]
    peer: str
    peer_samples: list[float]
    target: float | None = None
    """The highest ratio that meets the target."""
    unit: str = "s"
    note: str = ""

    @property
    def ratio(self) -> float:
        return statistics.median(self.samples) / statistics.median(self.peer_samples)

    def row(self) -> str:
        verdict = "" if self.target is None else f"{self.target:g}: {'met' if self.ratio <= self.target else 'missed'}"
        ours, theirs = (self._spread(samples) for samples in (self.samples, self.peer_samples))
        return f"| {self.work} | {ours} | {self.peer} | {theirs} | {self.ratio:.2f} | {verdict} | {self.note} |"

    def summary(self) -> dict[str, object]:
        is_race = self.target is not None and self.target <= 1
        return {
            "name": self.work.replace("`", ""),
            "ratio": self.ratio,
            "target": f"≤ {self.target} of {self.peer.rstrip(' .0123456789')}" if is_race else None,
            "met": self.target is None or self.ratio <= self.target,
        }

    def _spread(self, samples: list[float]) -> str:
        extremes = f" ({min(samples):.3g} to {max(samples):.3g})" if len(samples) > 1 else ""
        return f"{statistics.median(samples):.3g} {self.unit}{extremes}"


TABLE_HEAD = "| Work | treebind | Against | Its figure | Ratio | Target | Check |\n" + "| --- " * 7 + "|"


@dataclass
class Bench:
    scratch: Path
    keep: Path
    """Holds the peers' environments and all bytecode between runs."""
    rounds: int
    versions: dict[str, None] = field(default_factory=dict)

    def run(self, command: Command) -> Run:
        # Installed packages have bytecode, so every contender is given the same.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        environment["PYTHONPYCACHEPREFIX"] = str(self.keep / "bytecode")
        environment["TREEBIND_CACHE_DIR"] = str(self.scratch / "cache")
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(command, stdout=output, stderr=errors, cwd=self.scratch, env=environment)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            errors.seek(0)
            if process.returncode:
                start = " ".join(map(str, command[:4]))
                raise BenchmarkError(f"`{start} ...` failed:\n{errors.read().decode(errors='replace')[-2000:]}")
            peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            return Run(usage.ru_utime + usage.ru_stime, peak, output.read().decode())

    def treebind(self, *arguments: str | Path) -> Run:
        return self.run([sys.executable, "-m", "treebind", *arguments])

    def race(self, contenders: Mapping[str, Callable[[], Run]], *, warm_up: bool = True) -> dict[str, list[Run]]:
        """Each round runs every contender once, so that a busy spell slows them all."""
        rounds = [{name: run() for name, run in contenders.items()} for _ in range(self.rounds + warm_up)]
        return {name: [results[name] for results in rounds[warm_up:]] for name in contenders}

    def peer_python(self, *requirements: str) -> Path:
        """An environment for each peer, since they need different builds of libclang."""
        folder = self.keep / "+".join(requirements)
        python = folder / "bin/python"
        if not (folder / "ready").exists():
            print(f"installing {' '.join(requirements)}", file=sys.stderr)
            venv.create(folder, clear=True, with_pip=True)
            self.run([python, "-m", "pip", "install", "--quiet", *requirements])
            (folder / "ready").touch()
        self.versions |= dict.fromkeys(requirements)
        return python


def seconds(runs: list[Run]) -> list[float]:
    return [run.seconds for run in runs]


def require(condition: object, message: str) -> None:
    if not condition:
        raise BenchmarkError(message)
