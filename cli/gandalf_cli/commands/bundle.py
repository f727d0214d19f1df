import gzip
import json

import click

from gandalf.change.bundle import Bundle, Purpose
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.options import Options, change_options, output_option
from gandalf_cli.pipeline.selection import select_change
from gandalf_cli.pipeline.target import connect
from gandalf_cli.pipeline.variables import look_up_variables


@click.command("bundle")
@change_options
@output_option
@click.option("--format", type=click.Choice(["json"]), expose_value=False, help="A bundle is always JSON.")
@click.option("--schema", is_flag=True, help="Write the bundle's JSON Schema instead.")
def command(options: Options, schema: bool) -> None:
    """Write the redacted bundle, for a hook that posts it itself.

    An output file whose name ends in .gz is gzipped.
    """
    if schema:
        data = json.dumps(Bundle.model_json_schema(), indent=2).encode()
    else:
        gate = connect(options, Repository.find())
        bundle = look_up_variables(select_change(options, gate), gate.repository).bundle
        data = bundle.model_copy(update={"purpose": Purpose.DEPLOY}).model_dump_json().encode()
    if options.output:
        options.output.write_bytes(gzip.compress(data) if options.output.suffix == ".gz" else data)
    else:
        click.echo(data)
