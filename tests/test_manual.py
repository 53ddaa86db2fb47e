"""Every example in the README and the docs runs, page by page and in order."""

import csv
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from llm_fixtures import *  # noqa: F403
from PIL import Image

from tagstream.cli import main
from tagstream.models.llm import local
from tagstream.models.records import DEFAULT_MODELS
from tagstream.tables.excel_new import write_workbook

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Set-up, benchmarks and other programs. The last two have tests of their own, as has Ray.
NOT_RUN = re.compile(r"(python|export|llama-server|exiftool) |.* --ray ")
SERVICE = "http://127.0.0.1:8000/"


def blocks(page):
    return re.findall(r"```(python|sh)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(block):
    lines = map(str.strip, block.replace("\\\n", "").splitlines())
    return [shlex.split(line, comments=True) for line in lines if line and not NOT_RUN.match(line)]


def write_text_files():
    with Path("examples/tickets.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))[:12]
    for name in ("tickets.xlsx", "customer.xlsx"):
        with Path(name).open("wb") as file:
            write_workbook(file, ["id", "text"], rows, ["id", "text"])
    for name in ("labelled.csv", "rows.csv"):
        shutil.copy("examples/tickets.csv", name)
    shutil.copy("examples/labels.csv", "labels.csv")
    for name in ("records.csv", "checked.csv"):
        Path(name).write_text("id,title,abstract,labels\n1,Hives,A year with bees,urn:x:bees\n")
    Path("subjects.ttl").write_text(
        '<urn:x:bees> <http://www.w3.org/2004/02/skos/core#prefLabel> "bees"@en, "Bienen"@de .'
    )


def write_image_files(clip):
    voc = Path("VOCdevkit/VOC2007")
    files = {
        Path("keywords.txt"): "Animals\n\tcat\n\tdog\n",
        Path("captions.txt"): "A cat on a sofa\nTwo dogs\n",
        voc / "ImageSets/Main/test.txt": "a\n",
        voc / "Annotations/a.xml": "<annotation><object><name>cat</name></object></annotation>",
    }
    for path in [*files, voc / "JPEGImages/a.jpg", Path("photos/a.jpg")]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(files[path]) if path in files else Image.new("RGB", (40, 30)).save(path)
    for name in ("clip-b16", "clip-l14"):
        shutil.copytree(clip, name)


@pytest.fixture
def shell(examples, text_model, tiny_siglip, tiny_clip, tiny_chat, server, tmp_path, monkeypatch):
    """Runs a command among the files that the pages name, with small models and a stand-in LLM."""
    monkeypatch.setitem(DEFAULT_MODELS, "text", text_model)
    monkeypatch.setitem(DEFAULT_MODELS, "image", tiny_siglip)
    monkeypatch.setattr(local, "DEFAULT_LLM", tiny_chat())
    monkeypatch.chdir(tmp_path)
    shutil.copytree(examples, "examples")
    write_text_files()
    write_image_files(tiny_clip)
    program, addresses = [sys.executable, "-m", "tagstream"], []

    def serve(words):
        model = tiny_siglip if "photos" in words else text_model
        command = [*program, *words, "--model", model, "--port", "0"]
        process = cleanup.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE))
        cleanup.callback(process.kill)
        found = (re.search(rb"Serving on (\S+)", line) for line in process.stderr)
        addresses.append(next(filter(None, found))[1].decode())

    def run(words):
        if "--llm-url" in words:
            words[words.index("--llm-url") + 1] = server.url
        match words:
            case ["tagstream", "serve", *_]:
                serve(words[1:])
            case ["tagstream", *arguments]:
                cleanup.close()  # A service would hold the state.
                with pytest.raises(SystemExit, match=r"^0$"):
                    main(arguments)
            case ["echo" | "cat" as feeder, fed, "|", "tagstream", *arguments]:
                data = fed.encode() if feeder == "echo" else Path(fed).read_bytes()
                command = [*program, *arguments, "--model", text_model]
                assert b'"tags"' in subprocess.check_output(command, input=data)
            case ["curl", *_] if shutil.which("curl"):
                own = [word.replace(SERVICE, addresses[-1]) for word in words]
                assert own != words
                assert subprocess.check_output([*own, "--fail", "--noproxy", "*"])
            case _:
                pytest.skip(f"{words[0]} cannot be run here")

    with ExitStack() as cleanup:
        yield run


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p)], ids=lambda page: page.name)
def test_every_example_runs(page, shell):
    names = {}
    for language, block in blocks(page):
        if language == "python":
            exec(block, names)
            continue
        for words in commands(block):
            shell(words)


def test_the_readme_prints_what_its_comment_says(capsys):
    (code,) = (block for language, block in blocks(PAGES[0]) if language == "python")
    exec(code, {})
    assert capsys.readouterr().out.strip() == code.rpartition("# ")[2].strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings}

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (name, anchor)
