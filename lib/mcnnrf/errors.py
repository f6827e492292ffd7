"""The one exception that the command line prints without a traceback."""


class InputError(ValueError):
    """Something the user can put right; the message names the cause and the fix."""
