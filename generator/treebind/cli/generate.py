"""`treebind generate`."""

import argparse
import difflib
from collections.abc import Mapping

from treebind import driver
from treebind.cli import FINDING, SUCCESS, options
from treebind.cli.console import Console
from treebind.config.places import short_path
from treebind.output.folder import REPORT, Difference, OutputFolder
from treebind.output.report import render_report, report_rows
from treebind.output.summary import count_of, describe_changes, summarise
from treebind.surface.items import Origin, Surface


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_generation_arguments(parser)
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 with the diff if DIR is stale")


def add_generation_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_output_flags(parser)
    parser.add_argument("--strict", action="store_true", help="exit 1 if a declaration is skipped unasked")


def run(args: argparse.Namespace, console: Console) -> int:
    return generate_once(args, console)


def generate_once(args: argparse.Namespace, console: Console) -> int:
    generation = driver.generate(options.output_settings_from(args), console.diagnostics)
    status = SUCCESS
    if args.check:
        status = _check(generation, console)
    else:
        publish(generation, console, missing={})
    return max(status, strict_status(generation.surface, console)) if args.strict else status


def publish(
    generation: driver.Generation,
    console: Console,
    missing: Mapping[Origin, str],
    extension: tuple[str, bytes] | None = None,
) -> None:
    """Write the output folder, and print the summary."""
    settings = generation.settings
    rows = report_rows(generation.surface.outcomes, settings, missing)
    files = {**generation.files, REPORT: render_report(settings.module, rows)}
    changes = OutputFolder(settings.output).write(files, extension)
    console.summary(f"{summarise(rows, settings)}\n{describe_changes(changes, settings)}")


def strict_status(surface: Surface, console: Console) -> int:
    skipped = [outcome for outcome in surface.outcomes if outcome.python is None and not outcome.intended]
    for outcome in skipped:
        message = f"{outcome.name} is skipped: {outcome.detail or outcome.reason} [{outcome.reason}]"
        console.diagnostics.warn("strict", message, outcome.location, outcome.fix)
    if skipped:
        console.progress(f"treebind: --strict found {count_of(len(skipped), 'skip')}; bind or exclude each by a rule")
    return FINDING if skipped else SUCCESS


def _check(generation: driver.Generation, console: Console) -> int:
    folder = short_path(generation.settings.output)
    differences = OutputFolder(generation.settings.output).differences(generation.files)
    if not differences:
        console.summary(f"{folder} is up to date")
        return SUCCESS
    for difference in differences:
        console.out(_unified_diff(difference, folder))
    count = count_of(len(differences), "file")
    console.progress(f"treebind: {folder} is stale in {count}; run `treebind generate` without --check")
    return FINDING


def _unified_diff(difference: Difference, folder: str) -> str:
    path = f"{folder}/{difference.name}"
    if difference.present is None:
        return f"missing: {path}"
    if difference.wanted is None:
        return f"no longer generated: {path}"
    old, new = (data.decode(errors="replace").split("\n") for data in (difference.present, difference.wanted))
    return "\n".join(difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm=""))
