"""Request logs, as people export them. docs/traces.md lists the forms."""

from hwfront.inputs.trace.reading import Trace, read

__all__ = ["Trace", "read"]
