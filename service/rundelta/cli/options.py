"""Options that several commands share."""

import click

url_option = click.option(
    "--url",
    envvar="RUNDELTA_URL",
    metavar="URL",
    help="The daemon's address; also RUNDELTA_URL.  [default: http://127.0.0.1:8642]",
)
