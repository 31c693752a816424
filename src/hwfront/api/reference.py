"""The functions that list what ships with hwfront, and check it against published figures."""

from __future__ import annotations

from hwfront.api import json_schema
from hwfront.api.designs import Catalogs, catalog_of
from hwfront.inputs import catalog as catalogs
from hwfront.inputs.fields import Data
from hwfront.studies import listings
from hwfront.studies import optimise as optima
from hwfront.studies.listings import Examples, Parts
from hwfront.validation import accuracy as published
from hwfront.validation import agreement
from hwfront.validation.accuracy import Accuracy


def catalog(kind: str | None = None, *, catalog: Catalogs = None) -> Parts:
    """The catalogue with its provenance: all of it, one kind, or the parts that a name or a glob matches."""
    return listings.parts(catalog_of(catalog), kind)


def examples(name: str | None = None) -> Examples:
    """The shipped scenarios; or, by name, one with its text."""
    return listings.examples(catalogs.shipped(), name)


def schema() -> Data:
    """The JSON Schema of a scenario."""
    return json_schema.scenario_schema()


def accuracy(*, quick: bool = False, catalog: Catalogs = None) -> Accuracy:
    """The model against published figures and, unless `quick`, the latency formula against simulation."""
    found = published.accuracy(catalog, catalog_of(catalog).digest)
    return found if quick else agreement.added_to(found, catalog, optima.default_best)
