"""The live page: a local server over the same studies, templates and charts as the report."""
