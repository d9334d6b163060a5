"""`phylocore explore` and its three files."""

import csv
import json
from html.parser import HTMLParser

import pytest

from phylocore.cli._explore import print_sweep
from phylocore.errors import InputError
from phylocore.explore import Point, Sweep, explore
from phylocore.explore.results import with_pareto
from phylocore.explore.space import read_axes

MARKUP = '<img src=x onerror="alert(1)">$\\x$&amp;-->'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text


def table(folder):
    with (folder / "explore.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_the_files_agree_with_what_is_printed(phylocore, tmp_path):
    options = "--no-area --vary lanes=9,1..2 --vary link-latency=100,1e5 --json"
    run = phylocore("explore", "--out", tmp_path, *options.split())
    assert run.returncode == 0, run.stderr
    printed, saved = json.loads(run.stdout), json.loads((tmp_path / "explore.json").read_text())
    assert saved.items() <= printed.items() and saved["patterns"] == 413
    points = saved["points"]
    assert [(*p["settings"].values(),) for p in points] == [(n, t) for n in (9, 1, 2) for t in (100, 100_000)]
    assert [point["pareto"] for point in points] == [False] * 4 + [True, False]
    for row, point in zip(table(tmp_path), points, strict=True):
        assert (row["lanes"], row["note"]) == (str(point["settings"]["lanes"]), point["note"] or "")
        assert float(row["log_likelihood"] or 0) == (point["log_likelihood"] or 0)
        assert int(row["compute_cycles"] or 0) == (point["cycles_by_phase"] or {}).get("compute", 0)

    page = Page(tmp_path / "explore.html")
    assert "The fastest point is lanes=2, link_latency=100." in page.text and points[0]["note"] in page.text
    links = {attributes["href"] for tag, attributes in page.tags if tag == "a"}
    assert links == {"explore.csv", "explore.json", *(f"#point-{number}" for number in range(3, 7))}
    assert [each["id"] for tag, each in page.tags if tag == "tbody" and "id" in each][2] == "point-3"


def test_a_small_sweep_is_printed_whole_and_a_large_one_by_its_front(capsys):
    def printed(count):
        area = {"luts": 1, "dsps": 1, "brams": 1, "part": "part", "share_of_part": 0.1, "fits": True}
        points = [Point({"tile": n}, cycles=n, seconds=n, bound="lanes", **area) for n in range(1, count + 1)]
        print_sweep(Sweep({}, {}, with_pareto([*points, Point({}, note="not run: why")]), "Yosys", 0, 0))
        lines = capsys.readouterr().out.splitlines()
        assert lines[-2:] == ["1 not run: why", "Fastest that fits: tile=1"]
        return [(line.split()[0], line.split()[-1]) for line in lines[:-3]]

    assert printed(3) == [("tile", "Pareto"), ("1", "yes"), ("2", "no"), ("3", "no")]
    assert printed(21) == [("tile", "Pareto"), ("1", "yes")]


def test_names_from_files_stay_text(examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    alignment, cards = tmp_path / f"{MARKUP}.fasta", [f"={MARKUP}.toml", "@$x^$<b>.toml"]
    alignment.write_text((examples / "primates.fasta").read_text())
    for card in cards:
        (tmp_path / card).write_text("")
    sweep = explore(alignment, examples / "primates.nwk", {"card": cards}, area=False, out="out")
    page = Page(tmp_path / "out" / "explore.html")
    assert f"Design space for {MARKUP}.fasta" in page.text and f"1: card={cards[0]}" in page.text
    assert "img" not in dict(page.tags) and [tag for tag, _ in page.tags].count("b") == 2
    assert [row["card"] for row in table(tmp_path / "out")] == [f"'{card}" for card in cards]
    assert (
        json.loads((tmp_path / "out" / "explore.json").read_text())["vary"] == sweep.vary == {"card": cards}
    )


def test_a_sweep_in_which_nothing_runs_has_a_page(examples, tmp_path):
    explore(examples / "primates.fasta", examples / "primates.nwk", {"lanes": [0]}, area=False, out=tmp_path)
    assert "No point fits" in Page(tmp_path / "explore.html").text and len(table(tmp_path)) == 1


def test_a_users_file_is_refused_before_any_work(examples, tmp_path, empty_memos):
    (tmp_path / "explore.csv").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        explore(examples / "primates.fasta", examples / "primates.nwk", area=False, out=tmp_path)
    assert (tmp_path / "explore.csv").read_text() == "mine" and not empty_memos.exists()


@pytest.mark.parametrize("text", ["lanes", "lanes=", "lanes=1,", "lanes=8..1", "lanes=1..99999999999"])
def test_bad_axes(text):
    with pytest.raises(InputError, match="--vary"):
        read_axes([text])
