"""These functions list what ships with hwfront, and check it against published figures."""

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
    """List the catalogue with its provenance: all of it, one kind, or the parts that a name or a glob matches."""
    return listings.parts(catalog_of(catalog), kind)


def examples(name: str | None = None) -> Examples:
    """List the shipped scenarios or, given a name, return one with its text."""
    return listings.examples(catalogs.shipped(), name)


def schema() -> Data:
    """Return the JSON Schema of a scenario."""
    return json_schema.scenario_schema()


def accuracy(*, quick: bool = False, catalog: Catalogs = None) -> Accuracy:
    """Compare the model with published figures and, unless `quick`, the latency formula with simulation."""
    found = published.accuracy(catalog, catalog_of(catalog).digest)
    return found if quick else agreement.added_to(found, catalog, optima.default_best)
