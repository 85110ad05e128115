"""Call MLflow without telemetry or long waits, and report a failure as one clear error."""

import os
import re
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from skvalid.exceptions import InputError, TrackingError

if TYPE_CHECKING:
    from mlflow import MlflowClient

# MLflow takes these settings from the environment only, and reads them at each call.
_ALWAYS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    # The link that it prints on ending a run includes the password of the URI.
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
_UNLESS_SET = {
    # Enough to wait for a server that answers 429 with Retry-After. With MLflow's own seven
    # retries and longer pauses, one call to a dead server blocks for four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
_MAX_CAUSE = 400

# Threads that overlapped would restore each other's settings as if they were the user's.
_environment_lock = threading.RLock()
_DATABASES = ("sqlite", "postgresql", "mysql", "mssql")
_SECONDS_TO_WAIT_FOR_TABLES = 300


@contextmanager
def quiet_mlflow() -> Iterator[None]:
    """Hold our settings of MLflow while the block runs, then restore the environment."""
    with _environment_lock:
        settings = {name: os.environ.get(name, value) for name, value in _UNLESS_SET.items()}
        settings |= _ALWAYS
        found = {name: os.environ.get(name) for name in settings}
        os.environ.update(settings)
        try:
            yield
        finally:
            for name, value in found.items():
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value


@contextmanager
def connect(tracking_uri: str | None, action: str) -> Iterator["MlflowClient"]:
    """Give a client, and turn any failure of the block into a ``TrackingError``.

    Notes that the block adds to an exception are appended to the message.
    """
    with quiet_mlflow():
        import mlflow

        uri = tracking_uri or _current_uri()
        _refuse_file_store(uri)
        try:
            with opening_database(uri):
                client = mlflow.MlflowClient(uri)
            yield client
        except (InputError, TrackingError):
            raise
        except Exception as error:
            cause = " ".join(_without_secrets(_cause(error), uri).split())[:_MAX_CAUSE]
            sentences = [f"Could not {action} MLflow at {public_uri(uri)}: {cause.rstrip('.')}."]
            # Not chained: MLflow's own messages quote the URI with its password.
            raise TrackingError(" ".join(sentences + getattr(error, "__notes__", []))) from None


def _current_uri() -> str:
    """Give MLflow's own choice of a store, but a database where that is plain files by default."""
    import mlflow

    is_chosen = mlflow.is_tracking_uri_set() or mlflow.active_run() is not None
    uri = str(mlflow.get_tracking_uri())
    return uri if is_chosen or not _is_file_store(uri) else f"sqlite:///{Path.cwd() / 'mlflow.db'}"


def _is_file_store(uri: str) -> bool:
    return uri.startswith("file:") or not re.match(r"databricks|[\w+.-]{2,}:", uri)


def public_uri(uri: str) -> str:
    """Drop the user, the password and the query from a URI.

    Examples
    --------
    >>> public_uri("postgresql://ann:p@ss/word@localhost/mlflow?sslpassword=x")
    'postgresql://localhost/mlflow'
    """
    return _split_secrets(uri)[0]


def _split_secrets(uri: str) -> tuple[str, list[str]]:
    # No URL parser: a password that was not percent-encoded must be found too.
    scheme, separator, rest = uri.partition("://") if "://" in uri else ("", "", uri)
    login, _, address = ("", "", rest) if rest.startswith("/") else rest.rpartition("@")
    address, _, query = address.partition("?")
    if re.search(r"\?\w+=", login):
        # The "@" may be inside a password in the query, so what follows it is no safe address.
        address, query = "…", f"{address}&{query}"
    values = [pair.split("=", 1)[-1] for pair in query.split("&")]
    secrets = [login, query, *values, *re.split(r"[:/@?#]", login)]
    return scheme + separator + address, list(filter(None, secrets))


def _without_secrets(text: str, uri: str) -> str:
    spellings = {
        spelling
        for secret in _split_secrets(uri)[1]
        for spelling in (secret, unquote(secret), quote(secret, safe=""))
    }
    for secret in sorted(spellings, key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text)
    # An artifact store has a URI of its own, which may be signed.
    return re.sub(r"(?<=://)[^\s/]*@|\?\w[\w-]*=\S+", "", text)


def _cause(error: BaseException) -> str:
    """Prefer the network's own words, such as "Connection refused", to the layers around them."""
    if isinstance(error, ImportError) and str(error.name).startswith("sqlalchemy"):
        return (
            f"MLflow {version('mlflow-skinny')} does not work with SQLAlchemy "
            f"{version('sqlalchemy')}. Install 'mlflow-skinny>=3.9', or 'sqlalchemy<2.1'"
        )
    link: BaseException | None = error
    while link is not None:
        if isinstance(link, TimeoutError):
            return "it did not answer in time (MLFLOW_HTTP_REQUEST_TIMEOUT sets the seconds)"
        if isinstance(link, ConnectionError):
            return f"the connection failed ({link.strerror or link})"
        link = link.__cause__ or link.__context__
    return str(error) or type(error).__name__


def _refuse_file_store(uri: str) -> None:
    """Fail before any write: a key is a file there, so "gini" and "gini/low" cannot both exist."""
    if _is_file_store(uri):
        raise TrackingError(
            f"{public_uri(uri)} would be a store of plain files, which cannot hold a report's "
            "keys. Pass a server or a database, such as tracking_uri='sqlite:///mlflow.db'."
        )


@contextmanager
def opening_database(uri: str) -> Iterator[None]:
    """Guard the block in which MLflow opens a store, if that is a database.

    One that cannot be opened fails at once, where MLflow would retry for 100 seconds.
    """
    dialect = re.split("[+:]", uri)[0]
    has_own_options = dialect == "mysql" and any(
        name.startswith("MLFLOW_MYSQL_SSL") for name in os.environ
    )
    with ExitStack() as stack:
        if dialect in _DATABASES and not has_own_options:
            import sqlalchemy

            engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
            name = engine.url.database
            if (
                dialect == "sqlite"
                and name
                and name != ":memory:"
                and "uri" not in engine.url.query
            ):
                stack.enter_context(_one_creator_at_a_time(Path(name)))
            engine.connect().close()
        yield


@contextmanager
def _one_creator_at_a_time(database: Path) -> Iterator[None]:
    """Wait for any process that is creating the tables, which MLflow does without a lock."""
    lock = Path(f"{database}.lock")
    # In this order, because a creator makes the lock first and removes it last.
    if not _is_new(database) and not lock.exists():
        yield
        return
    database.parent.mkdir(parents=True, exist_ok=True)
    # SQLite's own lock works wherever the store does, and ends with the process that holds it.
    with closing(sqlite3.connect(lock, timeout=_SECONDS_TO_WAIT_FOR_TABLES)) as holder:
        holder.execute("PRAGMA journal_mode = OFF")
        holder.execute("BEGIN EXCLUSIVE")
        is_creator = _is_new(database)
        try:
            yield
        except Exception as error:
            if is_creator and not _is_new(database):
                error.add_note(f"The new database {database} is half built: delete it.")
            raise
    # Windows refuses while another process waits for the file. The last one removes it.
    with suppress(OSError):
        lock.unlink()


def _is_new(database: Path) -> bool:
    return not database.exists() or (database.is_file() and database.stat().st_size == 0)
