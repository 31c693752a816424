"""This package reads request logs, as people export them. docs/guide/traces.md lists the forms."""

from hwfront.inputs.logs.log_file import Trace, read

__all__ = ["Trace", "read"]
