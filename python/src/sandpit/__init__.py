"""Run code in a sandbox."""

from .errors import SandpitError, ServerStartError

__all__ = ["SandpitError", "ServerStartError"]
