"""The command line in the test's own process, which spares it the start of a Java runtime."""

from typer.testing import CliRunner

from medkg.cli import app


def output_of(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
