"""What the client raises. A program's own failure is never among these: it is a result."""


class SandpitError(Exception):
    """The base of every error of this package."""


class ServerStartError(SandpitError):
    """The private server did not start."""
