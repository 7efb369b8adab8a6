"""What the compiled part raises."""


class Error(RuntimeError):
    """A failure that the input doesn't explain, such as use after `close()` or after a fork."""


class InputError(ValueError):
    """Bad input. Everything stays usable. A collective call raises it on every rank."""
