"""The live page is a local server over the same studies, templates and charts as the report."""
