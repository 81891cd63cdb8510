"""Starting another Python that imports just what this one does."""

import sys


def command_calling(module: str, function: str) -> list[str]:
    """The path is set after start-up, so that nothing in the working folder runs unasked."""
    program = f"import sys; sys.path[:] = sys.argv[1:]; from {module} import {function} as f; f()"
    return [sys.executable, "-P", "-c", program, *map(str, sys.path)]
