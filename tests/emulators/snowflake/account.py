"""One Snowflake account: gives each statement to the part that can run it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import sqlglot
from sqlglot import Expr, exp
from sqlglot.errors import SqlglotError

from emulators.aws import Aws
from emulators.snowflake.engine import Engine
from emulators.snowflake.files import Files
from emulators.snowflake.loading import Loader
from emulators.snowflake.pipes import Pipes
from emulators.snowflake.results import Column, Result, Row, SqlError, spell
from emulators.snowflake.stages import Stages
from emulators.snowflake.syntax import (
    IDENTIFIER,
    LOCATION,
    NAME,
    STRING,
    Name,
    Options,
    parts_of,
    pattern,
    split_statements,
    text_of,
)

K = TypeVar("K")
V = TypeVar("V")
Parts = re.Match[str]

_CREATE = (
    r"CREATE (?P<replace>OR REPLACE )?(?P<kind>%s) (?P<keep>IF NOT EXISTS )?(?P<name>" + NAME + ")"
)
_DROP = r"DROP (?P<kind>%s) (?P<lenient>IF EXISTS )?(?P<name>" + NAME + ")"
_BEFORE_AS = rf"(?P<head>(?:{STRING}|\"[^\"]*\"|[^'\"])*?)\bAS\b\s*(?P<body>.*)"
_DYNAMIC_OPTIONS = pattern(
    rf"{STRING}|\"[^\"]*\"|\b(?P<key>TARGET_LAG|WAREHOUSE|REFRESH_MODE|INITIALIZE)"
    rf"\s*=\s*(?:{STRING}|{IDENTIFIER})"
)
_COLUMN_TYPES = pattern(rf"{STRING}|(?<=[(,])\s*(?P<name>{IDENTIFIER}) \w+(?:\([\d,\s]+\))?")
_COMMENT = pattern(rf"\bCOMMENT\s*=\s*(?P<text>{STRING})|{STRING}|\"[^\"]*\"")
_ADMINISTRATION = (
    r"(?:CREATE (?:OR REPLACE )?|ALTER )(?:ROLE|USER|WAREHOUSE)\b.*"
    r"|(?:GRANT|REVOKE|USE ROLE|USE WAREHOUSE)\b.*"
)


@dataclass(frozen=True)
class Session:
    user: str
    role: str | None = None
    warehouse: str | None = None


class Account:
    """Not thread-safe: its owner runs one call at a time."""

    def __init__(self, files: Files, aws: Aws | None = None, seed: int = 0) -> None:
        self.engine = Engine()
        self.stages = Stages(files)
        self.loader = Loader(self.engine, self.stages)
        self.pipes = Pipes(aws, self.stages, self.loader, seed)
        self.dynamic_tables: set[Name] = set()
        # The comment and the statement of each view and dynamic table.
        self._definitions: dict[Name, tuple[str, str]] = {}
        self._last_result = Result.status()
        handlers: dict[str, Callable[[Parts], Result | None]] = {
            _ADMINISTRATION: lambda _: None,
            _CREATE % "STORAGE INTEGRATION" + "(?P<options>.*)": self._create_integration,
            rf"ALTER (?:STORAGE )?INTEGRATION ({NAME}) SET (.*)": self._alter_integration,
            rf"DESC(?:RIBE)? (?:STORAGE )?INTEGRATION ({NAME})": self._describe_integration,
            _CREATE % "STAGE" + "(?P<options>.*)": self._create_stage,
            _CREATE % "FILE FORMAT" + "(?P<options>.*)": self._create_file_format,
            _CREATE % "PIPE" + _BEFORE_AS: self._create_pipe,
            _CREATE % "VIEW|DYNAMIC TABLE" + _BEFORE_AS: self._create_view,
            rf"SHOW (VIEWS|DYNAMIC TABLES) IN DATABASE ({IDENTIFIER})": self._show_views,
            _DROP % "STAGE|FILE FORMAT|PIPE": self._drop,
            _DROP % "VIEW|DYNAMIC TABLE": self._drop_view,
            _DROP % "TABLE": self._drop_table,
            _DROP % "SCHEMA": self._drop_schema,
            rf"ALTER TABLE ({NAME}) (?:ALTER|MODIFY)\b.*": self._alter_column,
            rf"ALTER PIPE ({NAME}) REFRESH": lambda parts: self.pipes.refresh(Name.parse(parts[1])),
            r"COPY INTO .*": lambda parts: self.loader.copy_into(parts[0]),
            rf"(?:LIST|LS) ({LOCATION})": lambda parts: self.stages.list_files(parts[1]),
        }
        self._handlers = [(pattern(text), handler) for text, handler in handlers.items()]

    def execute(self, text: str, session: Session) -> Result:
        statements = split_statements(text)
        if len(statements) != 1:
            message = f"Actual statement count {len(statements)} did not match the desired count 1."
            raise SqlError(message, "000008", "0A000")
        self._last_result = self._dispatch(statements[0], session)
        return self._last_result

    def _dispatch(self, sql: str, session: Session) -> Result:
        for expected, handler in self._handlers:
            if parts := expected.fullmatch(sql):
                return handler(parts) or Result.status()
        tree = _parse(sql)
        bridged = tree.transform(self._bridge, session)
        return self.engine.run(sql if bridged == tree else bridged.sql("snowflake"))

    def _bridge(self, node: Expr, session: Session) -> Expr:
        """Puts a value or a query in the place of a function that fakesnow lacks."""
        match node:
            case exp.CurrentUser():
                return exp.convert(session.user)
            case exp.CurrentRole():
                return exp.convert(session.role)
            case exp.CurrentWarehouse():
                return exp.convert(session.warehouse)
            case exp.Anonymous() if node.name.upper() == "SYSTEM$PIPE_STATUS":
                return exp.convert(self.pipes.status(Name.parse(node.expressions[0].name)))
            case exp.TableFromRows() if call := node.find(exp.Anonymous):
                if call.name.upper() == "COPY_HISTORY":
                    return self.loader.history(call.expressions).subquery(node.alias or "LOADS")
                if call.name.upper() == "RESULT_SCAN":
                    return _as_values(self._last_result)
        return node

    def _create_integration(self, parts: Parts) -> None:
        name = parts_of(parts["name"])[0]
        _create(self.stages.integrations, name, parts, lambda: Options(parts["options"]))

    def _alter_integration(self, parts: Parts) -> None:
        self.stages.integration(parts[1]).update(Options(parts[2]))

    def _describe_integration(self, parts: Parts) -> Result:
        return self.stages.describe_integration(parts[1])

    def _create_stage(self, parts: Parts) -> None:
        name, options = self._in_schema(parts), Options(parts["options"])
        _create(self.stages.urls, name, parts, lambda: self.stages.allowed_url(options))

    def _create_file_format(self, parts: Parts) -> None:
        name, options = self._in_schema(parts), Options(parts["options"])
        _create(self.stages.file_formats, name, parts, lambda: options)

    def _create_pipe(self, parts: Parts) -> None:
        name, options = self._in_schema(parts), Options(parts["head"])
        _create(self.pipes.by_name, name, parts, lambda: self.pipes.build(options, parts["body"]))

    def _create_view(self, parts: Parts) -> None:
        """A dynamic table is a view here, so it never lags."""
        name, dynamic = self._in_schema(parts), parts["kind"].upper() != "VIEW"
        self._require_kind(name, dynamic)
        head = parts["head"]
        if dynamic:
            keys = {option["key"] for option in _DYNAMIC_OPTIONS.finditer(head)}
            if not {"TARGET_LAG", "WAREHOUSE"} <= {key.upper() for key in keys if key}:
                raise SqlError("Missing option(s): a dynamic table needs TARGET_LAG and WAREHOUSE.")
            head = _DYNAMIC_OPTIONS.sub(lambda option: "" if option["key"] else option[0], head)
            head = _COLUMN_TYPES.sub(lambda column: column["name"] or column[0], head)
        create = f"CREATE {parts['replace'] or ''}VIEW {parts['keep'] or ''}"
        self.engine.run(f"{create}{name} {head} AS {parts['body']}")
        comments = [found["text"] for found in _COMMENT.finditer(parts["head"]) if found["text"]]
        self._definitions[name] = (text_of(comments[0]) if comments else "", parts[0])
        if dynamic:
            self.dynamic_tables.add(name)

    def _show_views(self, parts: Parts) -> Result:
        """Only some of the columns, and not in Snowflake's order."""
        database, dynamic = parts_of(parts[2])[0], parts[1].upper() != "VIEWS"
        rows: list[Row] = [
            (name.name, name.schema, comment, text)
            for name, (comment, text) in self._definitions.items()
            if name.database == database
            and (name in self.dynamic_tables) == dynamic
            and self.engine.is_view(name)
        ]
        return Result([Column(name) for name in ("name", "schema_name", "comment", "text")], rows)

    def _drop(self, parts: Parts) -> None:
        name, kind = self._in_schema(parts), parts["kind"].split()[0].upper()
        removers: dict[str, Callable[[Name], object]] = {
            "STAGE": self.stages.urls.pop,
            "FILE": self.stages.file_formats.pop,
            "PIPE": self.pipes.by_name.pop,
        }
        try:
            removers[kind](name)
        except KeyError:
            if not parts["lenient"]:
                raise SqlError.missing(parts["kind"], name) from None

    def _drop_view(self, parts: Parts) -> None:
        name = self._in_schema(parts)
        self._require_kind(name, dynamic=parts["kind"].upper() != "VIEW")
        self.engine.run(f"DROP VIEW {parts['lenient'] or ''}{name}")
        self.dynamic_tables.discard(name)

    def _drop_table(self, parts: Parts) -> None:
        self.engine.run(parts[0])
        self.loader.forget(Name.parse(parts["name"]))

    def _drop_schema(self, parts: Parts) -> None:
        self.engine.run(parts[0])
        schema = parts_of(parts["name"])
        for objects in (self.stages.urls, self.stages.file_formats, self.pipes.by_name):
            for name in [name for name in objects if [name.database, name.schema] == schema]:
                del objects[name]

    def _alter_column(self, parts: Parts) -> Result:
        """DuckDB changes any type to any other. Snowflake changes neither kind nor scale."""
        scales = self.engine.scales(Name.parse(parts[1]))
        for change in _parse(parts[0]).find_all(exp.AlterColumn):
            if new := change.args.get("dtype"):
                sizes = [int(size.name) for size in new.expressions]
                scale = [*sizes, 0, 0][1] if new.is_type("DECIMAL") else None
                if scale != scales.get(change.name, scale):
                    message = f"cannot change column {change.name} to {new.sql('snowflake')}"
                    raise SqlError(message, "040052", "22000")
        return self.engine.run(parts[0])

    def _in_schema(self, parts: Parts) -> Name:
        name = Name.parse(parts["name"])
        self.engine.require_schema(name)
        return name

    def _require_kind(self, name: Name, dynamic: bool) -> None:
        """A statement on views cannot replace or drop a dynamic table, nor the other way round."""
        if self.engine.is_view(name) and (name in self.dynamic_tables) != dynamic:
            raise SqlError.exists("VIEW" if dynamic else "DYNAMIC_TABLE", name)


def _create(objects: dict[K, V], name: K, parts: Parts, build: Callable[[], V]) -> None:
    if name not in objects or parts["replace"]:
        objects[name] = build()
    elif not parts["keep"]:
        raise SqlError.exists(parts["kind"], name)


def _parse(sql: str) -> Expr:
    try:
        return sqlglot.parse_one(sql, read="snowflake")
    except SqlglotError as error:
        raise SqlError(f"SQL compilation error: {error}") from error


def _as_values(result: Result) -> Expr:
    rows = [tuple(map(spell, row)) for row in result.rows]
    names = [exp.to_identifier(column.name, quoted=True) for column in result.columns]
    values = exp.values(rows)
    values.set("alias", exp.TableAlias(this=exp.to_identifier("LAST_RESULT"), columns=names))
    return values
