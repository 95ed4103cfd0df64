"""The server as a process, with a client that holds each answer to the protocol and to its own capabilities."""

import asyncio
import contextlib
import subprocess
import sys

import pytest
from edited_project import FILES, write_files
from long_forms import slow_after
from lsprotocol import types
from pytest_lsp import ClientServerConfig, client_capabilities

pytestmark = [pytest.mark.asyncio, pytest.mark.filterwarnings("error::pytest_lsp.LspSpecificationWarning")]

SERVER = [sys.executable, "-m", "setpoint", "server"]
RUN = "configs/run.yaml"


class Editor:
    def __init__(self, client, top):
        self.client, self._top, self._version = client, top, 0

    def uri(self, name):
        return (self._top / name).as_uri()

    def open(self, name, text):
        self.client.text_document_did_open(
            types.DidOpenTextDocumentParams(types.TextDocumentItem(self.uri(name), "yaml", 0, text))
        )

    def type(self, name, text):
        self._version += 1
        document = types.VersionedTextDocumentIdentifier(self._version, self.uri(name))
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def document(self, name):
        return types.TextDocumentIdentifier(self.uri(name))

    async def marked(self, name, *codes):
        async with asyncio.timeout(60):
            while True:
                marks = self.client.diagnostics.get(self.uri(name))
                if marks is not None and tuple(mark.code for mark in marks) == codes:
                    return marks
                await asyncio.sleep(0.01)

    async def hover(self, name, line, column):
        params = types.HoverParams(self.document(name), types.Position(line, column))
        return await self.client.text_document_hover_async(params)


@contextlib.asynccontextmanager
async def editor_in(top, *, folders=(".",), encoding="utf-16", editor="visual-studio-code"):
    client = await ClientServerConfig(SERVER).start()
    capabilities = client_capabilities(editor)
    capabilities.general = types.GeneralClientCapabilities(position_encodings=[encoding])
    named = [types.WorkspaceFolder((top / folder).as_uri(), folder) for folder in folders]
    await client.initialize_session(types.InitializeParams(capabilities, workspace_folders=named))
    try:
        yield Editor(client, top)
        assert [message.message for message in client.log_messages] == []
    finally:
        await client.shutdown_session()
        await client.stop()


@pytest.fixture
def project(tmp_path):
    write_files(tmp_path / "a project")
    return tmp_path / "a project"


def columns(range):
    return range.start.line, range.start.character, range.end.character


@pytest.mark.parametrize(("encoding", "start"), slow_after(1, [("utf-16", 34), ("utf-8", 39), ("utf-32", 33)]))
async def test_columns_are_in_the_units_that_the_editor_has_chosen(project, encoding, start):
    text = "# \u2028\r\n{_base_: base.yaml, title: 🙂é漢a, stpes: 1, shuffle: no}\r\n"
    async with editor_in(project, encoding=encoding) as editor:
        editor.open(RUN, text)
        [mark] = await editor.marked(RUN, "unknown-key")
        assert columns(mark.range) == (1, start, start + 5)
        assert mark.message.startswith("`Train` has no field `stpes`\ndeclared at train.py:17\n")
        assert mark.message.endswith("\nhelp: did you mean `steps`?")
        params = types.CodeActionParams(editor.document(RUN), mark.range, types.CodeActionContext([mark]))
        [action] = await editor.client.text_document_code_action_async(params)
        [edit] = action.edit.changes[editor.uri(RUN)]
        assert (columns(edit.range), edit.new_text) == ((1, start, start + 5), "steps")
        assert "`shuffle`: `bool`" in (await editor.hover(RUN, 1, start + 10)).contents.value


async def test_a_byte_order_mark_in_the_editors_text_is_a_column(project):
    async with editor_in(project) as editor:
        editor.open(RUN, "\ufeffstpes: 1\n_base_: base.yaml\n")
        [mark] = await editor.marked(RUN, "unknown-key")
        assert columns(mark.range) == (0, 1, 6)


@pytest.mark.parametrize("name", ["visual-studio-code", "neovim"])
async def test_each_answer_suits_a_real_editors_capabilities(project, name):
    async with editor_in(project, editor=name) as editor:
        editor.open(RUN, FILES[RUN])
        client, document, at = editor.client, editor.document(RUN), types.Position(3, 3)
        [field] = await client.text_document_definition_async(types.DefinitionParams(document, at))
        assert (field.uri, field.range.start.line) == (editor.uri("train.py"), 11)
        found = await client.text_document_references_async(
            types.ReferenceParams(types.ReferenceContext(include_declaration=False), document, at)
        )
        assert [columns(each.range) for each in found] == [(3, 2, 6), (3, 2, 6), (1, 33, 49)]
        editor.type(RUN, "_base_: base.yaml\nbat\nsteps: 1\n")
        offers = await client.text_document_completion_async(types.CompletionParams(document, types.Position(1, 3)))
        first = offers.items[0]
        assert (first.detail, first.text_edit.new_text, columns(first.text_edit.range)) == (
            "int",
            "batch_size: ",
            (1, 0, 3),
        )


async def test_a_closed_file_is_marked_and_cleared_as_what_it_needs_changes(project):
    async with editor_in(project) as editor:
        editor.open("tools/score.py", FILES["tools/score.py"].replace('"bleu"', '"bleurt"'))
        await editor.marked("scripts/all.sh", "invalid-value")
        editor.client.text_document_did_close(types.DidCloseTextDocumentParams(editor.document("tools/score.py")))
        await editor.marked("scripts/all.sh")


@pytest.mark.slow
async def test_changes_outside_the_editor_are_noticed_without_its_help(project):
    async with editor_in(project) as editor:
        editor.open(RUN, FILES[RUN])
        await editor.marked(RUN)
        (project / "configs/base.yaml").rename(project / "configs/moved.txt")
        await editor.marked(RUN, "missing-file")
        (project / "configs/base.yaml").write_text("steps: many\n")
        await editor.marked(RUN)
        await editor.marked("configs/base.yaml", "invalid-value")


@pytest.mark.parametrize("folders", slow_after(1, [["a project", "other"], [], ["link"]]))
async def test_each_file_is_checked_in_its_own_project(project, folders):
    top = project.parent
    write_files(top / "other", {"conf/a.yaml": "a: [\n"})
    (top / "link").symlink_to(project)
    name = f"{folders[0] if folders else project.name}/{RUN}"
    async with editor_in(top, folders=folders) as editor:
        editor.open(name, "_base_: base.yaml\nstpes: 1\n")
        await editor.marked(name, "unknown-key")
        if "other" in folders:
            await editor.marked("other/conf/a.yaml", "syntax")


async def test_no_text_ends_the_server_or_runs_the_projects_code(project):
    trap = f"open({str(project / 'ran')!r}, 'w').close()\n"
    traps = {name: trap + FILES.get(name, "") for name in ("train.py", "lab/__init__.py", "difflib.py", "yaml.py")}
    write_files(project, traps)
    texts = {
        RUN: ["_base_: /dev/stdin\n", "a: " + "[" * 10_000, "a: !!python/object/apply:os.mkdir [ran]\n", "\0", "- ${"],
        "lab/conf/config.yaml": ['a: ${eval:\'open("ran", "w")\'}\n_target_: lab.x\n', "defaults: [config, {a: [}"],
        "vision/configs/deep.py": [trap, "import lab\na = lab.x()\n", "a = " + "(" * 10_000, "a = 9**9**9\n"],
        "scripts/all.sh": ["python train.py --title $(touch ran)\n", "$(" * 10_000, "python train.py '"],
        "train.py": ["class (", "x = " + "-" * 100_000 + "1"],
    }
    async with editor_in(project) as editor:
        for name, versions in texts.items():
            editor.open(name, "")
            for text in versions:
                editor.type(name, text)
                for at in (types.Position(0, 1), types.Position(0, 20), types.Position(99, 99)):
                    await editor.hover(name, at.line, at.character)
                    await editor.client.text_document_completion_async(
                        types.CompletionParams(editor.document(name), at)
                    )
                    await editor.client.text_document_definition_async(
                        types.DefinitionParams(editor.document(name), at)
                    )
        editor.type(RUN, "#" * (17 << 20))
        await editor.marked(RUN, "limit")
    assert not (project / "ran").exists()


async def test_it_ends_when_the_editor_does(project):
    ended = subprocess.run(SERVER, cwd=project, input="", capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stdout, ended.stderr) == (1, "", "")  # the VS Code extension tries it so


async def test_without_pygls_it_names_the_extra(project):
    code = "import sys; sys.modules['pygls'] = None; from setpoint.commands.main import main; exit(main(['server']))"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ended.returncode == 2
    assert 'pip install ".[editor]"' in ended.stderr
