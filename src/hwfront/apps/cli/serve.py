"""The `serve` command."""

import click

import hwfront


@click.command()
@click.argument("scenario", required=False)
@click.option("--port", type=int, default=0, metavar="N", help="The port on 127.0.0.1; by default any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--provider", metavar="NAME", help="As for ask: who reads a sentence.  [default: none, so rules]")
@click.option("--model", metavar="NAME", help="The provider's model.")
@click.option("--base-url", metavar="URL", help="A language-model server of your own.")
def serve(scenario: str | None, port: int, no_browser: bool, **reader: str | None) -> None:
    """A live page: change anything and watch the design answer.

    It follows the file as you save it, reads nothing outside the working folder, and writes nothing. Ctrl-C ends it.

    \b
    Examples:
      hwfront serve
      hwfront serve mine.toml --port 8000
    """
    hwfront.serve(scenario, port=port, browser=not no_browser, **reader)
