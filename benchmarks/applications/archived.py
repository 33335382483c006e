"""A command-line tool in pure Python, as a zipapp must be: Click, Rich and Requests."""

import click
import requests
from rich.console import Console
from rich.table import Table


@click.command()
@click.option("--url", default="https://example.org/search")
def main(url):
    request = requests.Request("GET", url, params={"q": "fast import"}).prepare()
    table = Table("method", "url")
    table.add_row(request.method, request.url)
    Console(width=80).print(table)


main()
