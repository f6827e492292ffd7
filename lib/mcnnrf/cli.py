"""The `mcnnrf` command."""

import argparse
import errno
import importlib
import io
import pkgutil
import sys
from collections.abc import Sequence

from mcnnrf import __version__, commands
from mcnnrf.errors import InputError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mcnnrf",
        description="Does one measurement add to others, and can you trust the number?",
        epilog="Research software, not a medical device.",
    )
    parser.add_argument("--version", action="version", version=f"mcnnrf {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}")
        subparser = subparsers.add_parser(module.name, help=command.HELP, description=command.HELP)
        command.add_arguments(subparser)
        subparser.set_defaults(command=command.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name in any script, on any terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments.command(arguments)
    except (InputError, OSError) as error:
        full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = ". The disk is full: free some space and run the command again." if full else ""
        print(f"error: {error}{advice}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        return 130
    return 0
