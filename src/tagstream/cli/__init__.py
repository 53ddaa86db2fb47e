"""The `tagstream` command. A command imports what it needs when it runs, so that help is quick."""

import io
import logging
import os
import sys
import traceback
from typing import Annotated, NoReturn

import typer

from tagstream.cli.evaluate import evaluate
from tagstream.cli.forget import forget
from tagstream.cli.options import with_groups
from tagstream.cli.serve import serve
from tagstream.cli.tag import tag
from tagstream.cli.terminal import Notices, say
from tagstream.cli.untag import untag
from tagstream.errors import TagstreamError

NOTHING_DONE = 2
INTERRUPTED = 130

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.command("tag")(with_groups(tag))
app.command("untag")(untag)
app.command("serve")(with_groups(serve))
app.command("eval")(with_groups(evaluate))
app.command("forget")(with_groups(forget))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tagstream {version('tagstream')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Tag texts and images with every fitting label from your own list."""


def main(arguments: list[str] | None = None) -> NoReturn:
    """Exit with 0 when done, 1 when some rows failed, and 2 when nothing was done."""
    # NumPy's idle threads would spin against the encoder's. It reads this as it is imported.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # An old terminal lacks most letters.
    log = logging.getLogger("tagstream")
    notices = Notices()
    log.addHandler(notices)
    log.setLevel(logging.INFO)
    try:
        # On Windows, Typer would expand a * or a $NAME inside a label.
        status = app(
            (sys.argv[1:] if arguments is None else arguments) or ["--help"],
            prog_name="tagstream",
            standalone_mode=False,
            windows_expand_args=False,
        )
    except typer.TyperException as error:
        status = _refuse(f"{error.format_message()} (see --help)")
    except TagstreamError as error:
        status = _refuse(str(error))
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        status = _refuse(f"{error.strerror or error}{where}: mend that, and run this again.")
    except MemoryError:
        status = _refuse("Memory ran out: close other programs, or split the input.")
    except Exception:  # A fault of ours. Python's own status, 1, would say that rows were written.
        traceback.print_exc()
        status = NOTHING_DONE
    finally:
        log.removeHandler(notices)
    if status == INTERRUPTED:
        say("Stopped.")
    sys.exit(status or 0)


def _refuse(message: str) -> int:
    say(f"Error: {message}")
    return NOTHING_DONE
