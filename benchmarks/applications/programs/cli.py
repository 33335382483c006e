"""A command-line tool: Typer, Rich and Requests."""

import requests
import typer
from rich.console import Console
from rich.table import Table


def main(url: str = "https://example.org/search"):
    request = requests.Request("GET", url, params={"q": "fast import"}).prepare()
    table = Table("method", "url")
    table.add_row(request.method, request.url)
    Console(width=80).print(table)


typer.run(main)
