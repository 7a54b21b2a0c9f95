#!/usr/bin/env python3
"""Tests the next nvcc release that has not been tested, and reports what it changes.

Run it in the folder of a suite. Its three stages can run on three machines, each given the work
folder of the one before; only `test` wants a GPU.
"""

from __future__ import annotations

import argparse
import enum
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

# An entry of what `warpdiff report --format json` gives.
Pair = dict[str, Any]

# The failing verdicts that have a cause to look for. `new` and `fixed` only want an edit.
SYMPTOMS = {"mismatch", "nondeterministic", "timeout", "fault", "compile-error", "compiler-crash"}
UNJUDGED = {"skipped", "inconclusive", "built"}
# A release that breaks everything should not cost a night of reducing.
MOST_CASES = 5
# How many earlier releases are tried for one to compare with.
MOST_BASELINES = 4


class Status(enum.IntEnum):
    """warpdiff's own exit statuses, and one for trouble that may pass."""

    CLEAN = 0
    FINDINGS = 1
    BAD_INPUT = 2
    CANNOT = 3
    NO_DOWNLOAD = 75


class StopError(Exception):
    def __init__(self, status: Status, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Plan:
    """What `prepare` chose."""

    release: str
    baseline: str | None
    has_math: bool
    # Releases older than any that was seen, which are never new.
    earlier: list[str]
    # Releases that could not be installed, and wait for another night.
    postponed: list[str]

    def move(self) -> list[str]:
        """The options that make a report about the new release."""
        return ["--from", self.baseline, "--to", self.release] if self.baseline else []


def order(release: str) -> tuple[int, ...]:
    return tuple(int(part) for part in release.split("."))


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def write_text(path: Path, text: str) -> None:
    """Replaces the file in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def remember(source: Path, target: Path) -> None:
    """Copies what a hunt needs of another's groups, to know that they are not new."""
    for file in source.glob("*/group.json"):
        write_text(target / file.relative_to(source), file.read_text(encoding="utf-8"))


class Nightly:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.work: Path = options.work
        self.plan_file = self.work / "plan.json"
        self.steps_file = self.work / "steps.json"
        self.results = self.work / "results"
        self.seen_file: Path = options.state / "seen.txt"
        self.hunted: Path = options.state / "hunt"

    def warpdiff(self, *words: object, log: Path | None = None) -> int:
        command = [self.options.warpdiff, *map(str, words)]
        print("+", shlex.join(command), flush=True)
        if log is None:
            return subprocess.run(command, check=False).returncode
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("wb") as file:
            return subprocess.run(command, stdout=file, check=False).returncode

    def must(self, *words: object) -> None:
        status = self.warpdiff(*words)
        if status != Status.CLEAN:
            kind = Status.BAD_INPUT if status == Status.BAD_INPUT else Status.CANNOT
            raise StopError(kind, f"`warpdiff {words[0]}` failed")

    def toolchain(self, *words: object) -> int:
        return self.warpdiff("toolchain", "--tempfail", *words, log=Path(os.devnull))

    def fetches(self, *words: object) -> bool:
        """Runs `warpdiff toolchain`. False if a download failed; other trouble is an error."""
        status = self.toolchain(*words)
        if status not in (Status.CLEAN, Status.NO_DOWNLOAD):
            raise StopError(Status.CANNOT, f"`warpdiff toolchain {words[0]}` failed")
        return status == Status.CLEAN

    def installs(self, release: str) -> bool:
        return self.toolchain("install", release) == Status.CLEAN

    def available(self) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "releases.json")
            if not self.fetches("list", "--available", "--json", file):
                raise StopError(Status.NO_DOWNLOAD, "the list of releases could not be had")
            return [entry["release"] for entry in read_json(file)]

    def seen(self) -> set[str]:
        if not self.seen_file.exists():
            return set()
        words = self.seen_file.read_text(encoding="utf-8-sig").split()
        for word in words:
            if word.count(".") != 2 or not word.replace(".", "", 2).isdecimal():
                why = f"{self.seen_file}: `{word}` is not a release such as 13.0.88"
                raise StopError(Status.BAD_INPUT, why)
        return set(words)

    def plan(self) -> Plan | None:
        """None if nothing is new."""
        if not self.plan_file.exists():
            raise StopError(Status.BAD_INPUT, f"`prepare` has not finished in {self.work}")
        chosen = read_json(self.plan_file)
        return Plan(**chosen) if chosen else None

    def choose(self) -> Plan | None:
        """Installs the oldest new release that can be, and the nearest one before it."""
        available, seen = self.available(), self.seen()
        first = min(seen, key=order, default=available[-1])
        earlier = [release for release in available if order(release) < order(first)]
        new = [release for release in available if release not in seen and release not in earlier]
        if self.options.release:
            named = f"{self.options.release}."
            new = [release for release in available if f"{release}.".startswith(named)][-1:]
            if not new:
                raise StopError(Status.BAD_INPUT, f"there is no nvcc {self.options.release}")
        if not new:
            return None
        release = next((one for one in new if self.fetches("install", one)), None)
        if release is None:
            raise StopError(Status.NO_DOWNLOAD, f"could not install {', '.join(new)}")
        before = [other for other in seen.union(earlier) if order(other) < order(release)]
        baseline = self.baseline(sorted(before, key=order, reverse=True)[:MOST_BASELINES])
        return Plan(release, baseline, self.options.math, earlier, new[: new.index(release)])

    def baseline(self, nearest: list[str]) -> str | None:
        """The first of these that installs. None if there are none."""
        statuses = set()
        for release in nearest:
            status = self.toolchain("install", release)
            if status == Status.CLEAN:
                return release
            statuses.add(status)
        if not nearest:
            return None
        kind = Status.NO_DOWNLOAD if statuses == {Status.NO_DOWNLOAD} else Status.CANNOT
        raise StopError(kind, f"could not install any of {', '.join(nearest)} to compare with")

    def clear(self, *names: str) -> None:
        """Removes what an earlier night left, which must not pass for tonight's."""
        marker = self.work / "NIGHTLY"
        if not marker.exists() and any(self.work.glob("*")):
            raise StopError(Status.BAD_INPUT, f"{self.work} is not empty, and not this script's")
        write_text(marker, "warpdiff's nightly job replaces what is in this folder.\n")
        if self.results.exists():
            shutil.rmtree(self.results)
        for name in ("steps.json", *names):
            (self.work / name).unlink(missing_ok=True)

    def prepare(self) -> Status:
        self.clear("plan.json", "suite.pack", "math.pack")
        for file in self.work.glob("earlier/*/group.json"):
            file.unlink()
        plan = self.choose()
        if plan is None:
            print("no release is new")
        else:
            releases = ",".join(filter(None, [plan.baseline, plan.release]))
            matrix = ["--toolchain", releases, "--install"]
            matrix += ["--arch", self.options.arch] if self.options.arch else []
            remember(self.hunted, self.work / "earlier")
            self.must("pack", *matrix, "-o", self.work / "suite.pack")
            if plan.has_math:
                self.must("math", *matrix, "--executor", "none", "-o", self.work / "math.pack")
        write_text(self.plan_file, json.dumps(plan and asdict(plan)))
        return Status.CLEAN

    def test(self) -> Status:
        plan = self.plan()
        if plan is None:
            return Status.CLEAN
        self.clear()
        self.results.mkdir()
        executor = ["--executor", self.options.executor]
        steps: dict[str, int] = {}

        def from_pack(command: str, name: str) -> None:
            pack, result = self.work / f"{name}.pack", self.results / f"{name}.json"
            steps[name] = self.warpdiff(command, "--pack", pack, *executor, "--json", result)

        from_pack("run", "suite")
        if steps["suite"] in (Status.CLEAN, Status.FINDINGS):
            if plan.has_math:
                from_pack("math", "math")
            steps.update(self.investigate(plan, executor))
        write_text(self.steps_file, json.dumps(steps))
        return Status.CLEAN

    def pairs(self, plan: Plan) -> list[Pair]:
        """Each cell of the new release, with its like on the one before."""
        suite = self.results / "suite.json"
        if plan.baseline is None:
            first = {"old": None, "change": "new-failure"}
            return [{**cell, **first, "new": cell["verdict"]} for cell in read_json(suite)["cells"]]
        file = self.results / "move.json"
        if not file.exists():
            self.warpdiff("report", suite, *plan.move(), "-o", file)
        return list(read_json(file)["pairs"])

    def investigate(self, plan: Plan, executor: list[str]) -> dict[str, int]:
        """The steps that need the release's compiler where the code runs."""
        suite = self.results / "suite.json"
        cases = newly_failing(self.pairs(plan))[:MOST_CASES]
        if not cases and not self.options.hunt_seconds:
            return {}
        if not self.installs(plan.release):
            return {"install": Status.CANNOT}
        # Some failures are only a difference between the two releases.
        before = [plan.baseline] if cases and plan.baseline and self.installs(plan.baseline) else []
        matrix = ["--toolchain", ",".join([*before, plan.release]), *executor]
        steps: dict[str, int] = {}
        for case in cases:
            folder = self.results / "findings" / case
            told = ["--from", suite, "--json", folder / "explain.json"]
            self.warpdiff("explain", case, *matrix, *told, log=folder / "explain.txt")
            limit = ["--seconds", self.options.reduce_seconds]
            reduced = self.warpdiff("reduce", case, *matrix, *limit, "-o", folder / "reduced")
            small = folder / "reduced" / f"{case}.toml" if reduced == Status.CLEAN else case
            self.warpdiff("repro", small, *matrix, "-o", folder / "repro")
        if self.options.hunt_seconds:
            # A seed from the release makes a night repeatable, and no two releases alike.
            seed = "".join(f"{part:03}" for part in order(plan.release))
            limits = ["--seconds", self.options.hunt_seconds, "--seed", seed]
            outputs = ["-o", self.results / "hunt", "--json", self.results / "hunt.json"]
            remember(self.work / "earlier", self.results / "hunt")
            steps["hunt"] = self.warpdiff(
                "hunt", "--toolchain", plan.release, *executor, *limits, *outputs
            )
        return steps

    def publish(self) -> Status:
        plan = self.plan()
        if plan is None:
            return Status.CLEAN
        steps: dict[str, int] = read_json(self.steps_file) if self.steps_file.exists() else {}
        done = [name for name, status in steps.items() if status in (Status.CLEAN, Status.FINDINGS)]
        if "suite" not in done:
            raise StopError(Status.CANNOT, f"the suite did not run, so {plan.release} is untested")
        pairs = self.pairs(plan)
        if not any(is_judged(pair["new"]) for pair in pairs):
            raise StopError(Status.CANNOT, f"no cell of {plan.release} was judged")
        inputs = [self.results / f"{name}.json" for name in ("suite", "math") if name in done]
        for name in ("report.md", "report.html", "junit.xml"):
            (self.results / name).unlink(missing_ok=True)
            status = self.warpdiff("report", *inputs, *plan.move(), "-o", self.results / name)
            if not (self.results / name).exists():
                raise StopError(Status.CANNOT, f"{name} could not be written")
        if plan.baseline:
            steps[f"the move from {plan.baseline}"] = status
        if any(is_judged(pair["old"]) and not is_judged(pair["new"]) for pair in pairs):
            steps["cells that the release before had judged"] = Status.CANNOT
        report = (self.results / "report.md").read_text(encoding="utf-8")
        head = self.headline(plan, steps, pairs)
        write_text(self.results / "summary.md", f"{head}\n{report}")
        print(f"{head}\nthe reports are in {self.results}")

        remember(self.results / "hunt", self.hunted)
        seen = self.seen().union(plan.earlier, [plan.release])
        write_text(self.seen_file, "".join(f"{release}\n" for release in sorted(seen, key=order)))
        if Status.FINDINGS in steps.values():
            return Status.FINDINGS
        return Status.CANNOT if any(steps.values()) else Status.CLEAN

    def headline(self, plan: Plan, steps: dict[str, int], pairs: list[Pair]) -> str:
        """What was done, and where each finding's files are."""
        lines = [f"# nvcc {plan.release}", ""]
        cells = read_json(self.results / "suite.json")["cells"]
        if not any(cell["executor"] == "gpu" and cell["ran"] for cell in cells):
            lines += [
                "**No GPU ran this.** The PTX executor cannot show wrong code from ptxas.",
                "",
            ]
        words = {Status.CLEAN.value: "nothing found", Status.FINDINGS.value: "**findings**"}
        for name, status in steps.items():
            lines.append(f"- {name}: {words.get(status, '**could not run**')}")
        for case in newly_failing(pairs):
            folder = self.results / "findings" / case
            explained = folder / "explain.json"
            found = read_json(explained)["findings"] if explained.exists() else []
            causes = sorted({one["cause"] for one in found if one["failing"]}) or ["not explained"]
            has_repro = (folder / "repro" / "repro.cu").exists()
            where = f"reproducer in `findings/{case}/repro`" if has_repro else "no reproducer"
            lines.append(f"- new failure: `{case}`, {' and '.join(causes)}, {where}")
        fixed = {pair["case"] for pair in pairs if pair["new"] == "fixed"}
        lines += [f"- fixed: `{case}`" for case in sorted(fixed)]
        hunt = self.results / "hunt.json"
        for group in read_json(hunt)["groups"] if hunt.exists() else []:
            if group["status"] == "new":
                lines.append(f"- new from the hunt: `hunt/{group['name']}`, {group['cause']}")
        lines += [f"- {release} could not be installed, and waits" for release in plan.postponed]
        return "\n".join(lines) + "\n"

    def all(self) -> Status:
        self.prepare()
        self.test()
        return self.publish()


def newly_failing(pairs: list[Pair]) -> list[str]:
    """The cases with a cell that fails on the new release as it does not on the one before."""
    new = (pair for pair in pairs if pair["change"] == "new-failure" and pair["new"] in SYMPTOMS)
    return sorted({pair["case"] for pair in new})


def is_judged(verdict: str | None) -> bool:
    return verdict is not None and verdict not in UNJUDGED


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("stage", nargs="?", default="all", choices=["all", "prepare", "test", "publish"])
    add("--warpdiff", default="warpdiff", help="the binary to run")
    add("--work", type=Path, default="nightly/work", help="for packs and results")
    add("--state", type=Path, default="nightly/state", help="keep this between nights")
    add("--release", help="test this release, new or not")
    add("--arch", help="the GPU's architecture, if `prepare` runs elsewhere")
    add("--executor", default="auto", choices=["auto", "gpu", "ptx"], help="`gpu` insists on one")
    add("--no-math", dest="math", action="store_false", help="leave out `warpdiff math`")
    add("--hunt-seconds", type=int, default=300, metavar="N", help="0 leaves out the hunt")
    add("--reduce-seconds", type=int, default=120, metavar="N", help="for each new failure")
    return parser.parse_args()


def main() -> int:
    options = parse()
    try:
        return int(getattr(Nightly(options), options.stage)())
    except (StopError, OSError, ValueError) as error:
        # Python's own status for an error is 1, which would read as a finding.
        print(f"error: {error}", file=sys.stderr)
        return error.status if isinstance(error, StopError) else Status.CANNOT


if __name__ == "__main__":
    sys.exit(main())
