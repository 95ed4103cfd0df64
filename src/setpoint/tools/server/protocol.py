"""Speaks the Language Server Protocol, through pygls, and hands all work to the worker's thread."""

from __future__ import annotations

import asyncio
import gc
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from setpoint.diagnostics.model import Diagnostic
from setpoint.diagnostics.spans import Span
from setpoint.tools.server.documents import ProtocolFile
from setpoint.tools.server.session import ProjectSession
from setpoint.tools.server.worker import Folder, Worker

T = TypeVar("T")

_STACK = 16 << 20  # bytes. On macOS a thread's own is too small for Python's limit of recursion
_RARELY = 20_000  # new objects between collections
_TRIGGERS = ["-", ".", "/", "{", "="]


def serve() -> int:
    """Returns the exit status, which is 0 only after `shutdown`."""
    output, sys.stdout = sys.stdout.buffer, sys.stderr
    connection = _Connection()
    gc.set_threshold(_RARELY)
    threading.stack_size(_STACK)
    threading.Thread(target=connection.worker.run, daemon=True).start()
    connection.server.start_io(stdout=output)
    gc.freeze()  # or the collections at exit would walk every file's nodes
    return int(not connection.is_shut_down)


class _Connection:
    """Its handlers run in the event loop. Only `show`, `complain` and the questions run in the worker's thread."""

    def __init__(self) -> None:
        # With whole texts, our lines cannot differ from the editor's.
        sync = types.TextDocumentSyncKind.Full
        self.server = LanguageServer("setpoint", version("setpoint"), text_document_sync_kind=sync)
        self.worker = Worker(self)
        self.is_shut_down = False
        self._uris: dict[str, str] = {}  # as the editor spells them, by their paths
        self._tops: dict[str, str] = {}  # the editor's path of each folder, by its real one
        self._encoding, self._has_complained = "utf-16", False
        self._loop: asyncio.AbstractEventLoop
        notifications: dict[str, Callable[[Any], None]] = {
            types.INITIALIZED: self._start,
            types.SHUTDOWN: self._shut_down,
            types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: self._change_folders,
            types.TEXT_DOCUMENT_DID_OPEN: self._open,
            types.TEXT_DOCUMENT_DID_CHANGE: self._change,
            types.TEXT_DOCUMENT_DID_CLOSE: self._close,
            types.TEXT_DOCUMENT_DID_SAVE: self._look,
            types.WORKSPACE_DID_CHANGE_WATCHED_FILES: self._look,
        }
        for method, handler in notifications.items():
            self.server.feature(method)(lambda params, handler=handler: handler(params))
        self._answer(types.TEXT_DOCUMENT_HOVER, self._hover)
        self._answer(types.TEXT_DOCUMENT_DEFINITION, self._definition)
        self._answer(types.TEXT_DOCUMENT_REFERENCES, self._references)
        self._answer(types.TEXT_DOCUMENT_COMPLETION, self._completion, types.CompletionOptions(_TRIGGERS))
        fixes = types.CodeActionOptions([types.CodeActionKind.QuickFix])
        self._answer(types.TEXT_DOCUMENT_CODE_ACTION, self._quick_fixes, fixes)

    # Paths

    def _path(self, uri: str) -> str | None:
        """With the links above it resolved, as the working folder has them."""
        path = to_fs_path(uri) if uri.startswith("file:") else None
        if not path or "\0" in path:
            return None
        tops = (each for each in self._tops.items() if path.startswith(os.path.join(each[1], "")))
        real, top = next(tops, (os.path.realpath(os.path.dirname(path)), os.path.dirname(path)))
        return os.path.normpath(os.path.join(real, os.path.relpath(path, top)))

    def _uri(self, path: str) -> str:
        path = os.path.abspath(path)
        tops = (each for each in list(self._tops.items()) if path.startswith(os.path.join(each[0], "")))
        real, top = next(tops, (os.sep, os.sep))
        return self._uris.get(path) or from_fs_path(os.path.join(top, os.path.relpath(path, real))) or ""

    # What the editor says

    def _start(self, params: types.InitializedParams) -> None:
        self._loop = asyncio.get_running_loop()
        workspace = self.server.workspace
        self._encoding = types.PositionEncodingKind(workspace.position_encoding or self._encoding).value
        for uri in list(workspace.folders) or filter(None, [workspace.root_uri]):
            self._add_folder(uri)

    def _add_folder(self, uri: str) -> None:
        if top := to_fs_path(uri):
            self._tops[os.path.realpath(top)] = top
            self.worker.later(partial(self.worker.add_folder, os.path.realpath(top)))

    def _change_folders(self, params: types.DidChangeWorkspaceFoldersParams) -> None:
        for top in filter(None, (to_fs_path(folder.uri) for folder in params.event.removed)):
            self.worker.later(partial(self.worker.remove_folder, os.path.realpath(top)))
        for folder in params.event.added:
            self._add_folder(folder.uri)

    def _shut_down(self, params: None) -> None:
        self.is_shut_down = True

    def _open(self, params: types.DidOpenTextDocumentParams) -> None:
        self._edit(params.text_document.uri, params.text_document.text, params.text_document.version)

    def _change(self, params: types.DidChangeTextDocumentParams) -> None:
        uri = params.text_document.uri
        self._edit(uri, self.server.workspace.get_text_document(uri).source, params.text_document.version)

    def _close(self, params: types.DidCloseTextDocumentParams) -> None:
        self._edit(params.text_document.uri, None, 0)

    def _edit(self, uri: str, text: str | None, version: int) -> None:
        if path := self._path(uri):
            self._uris[path] = uri
            self.worker.later(partial(self.worker.edit, path, text, version))

    def _look(self, params: object) -> None:
        self.worker.later(self.worker.look_soon)

    # What it asks

    def _answer(self, method: str, answer: Callable[[ProtocolFile, Any], object], options: object = None) -> None:
        async def handler(params: Any) -> object:
            def ask(session: ProjectSession, path: str) -> object:
                return answer(ProtocolFile(session, path, self._encoding), params)

            path = self._path(params.text_document.uri)
            return await asyncio.wrap_future(self.worker.ask(path, ask)) if path else None

        self.server.feature(method, options)(handler)

    def _hover(self, document: ProtocolFile, params: types.HoverParams) -> types.Hover | None:
        text = document.question(params.position).hover()
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text)) if text else None

    def _definition(self, document: ProtocolFile, params: types.DefinitionParams) -> list[types.Location] | None:
        return self._locations(document, document.question(params.position).definition())

    def _references(self, document: ProtocolFile, params: types.ReferenceParams) -> list[types.Location] | None:
        question = document.question(params.position)
        return self._locations(document, question.references(with_declaration=params.context.include_declaration))

    def _locations(self, document: ProtocolFile, places: list[Span]) -> list[types.Location] | None:
        return [document.location(at, self._uri(at.source.name)) for at in places] or None

    def _completion(self, document: ProtocolFile, params: types.CompletionParams) -> types.CompletionList:
        typed, offers = document.question(params.position).completion()
        items = list(document.completions(document.point(params.position), typed, offers))
        return types.CompletionList(is_incomplete=False, items=items)

    def _quick_fixes(self, document: ProtocolFile, params: types.CodeActionParams) -> list[types.CodeAction]:
        return list(document.quick_fixes(params.text_document.uri, params.range))

    # What it is told

    def show(self, folder: Folder, path: str, found: list[Diagnostic]) -> None:
        document = ProtocolFile(folder.session, path, self._encoding)
        uri, diagnostics = self._uri(os.path.join(folder.top, path)), list(map(document.diagnostic, found))
        params = types.PublishDiagnosticsParams(uri, diagnostics, folder.opened.get(path))
        self._send(self.server.text_document_publish_diagnostics, params)

    def complain(self, report: str) -> None:
        self._send(self.server.window_log_message, types.LogMessageParams(types.MessageType.Error, report))
        if not self._has_complained:
            self._has_complained = True
            message = "setpoint has failed on this project, so its findings may be out of date. Its log has the cause."
            self._send(self.server.window_show_message, types.ShowMessageParams(types.MessageType.Error, message))

    def _send(self, send: Callable[[T], object], params: T) -> None:
        with suppress(RuntimeError):  # the loop has ended
            self._loop.call_soon_threadsafe(send, params)
