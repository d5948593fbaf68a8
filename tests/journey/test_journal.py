"""An extraction that is killed goes on from the documents that it had finished."""

import pytest

from modeling_relnoise.commands import extract
from modeling_relnoise.data.alignment import linking
from modeling_relnoise.data.invented import write_world

BATCHES = 10


class Run:
    def __init__(self, folder, model, monkeypatch):
        self.world, self.model, self.output = write_world(folder, 400), str(model), folder / "out/facts.jsonl"
        self.journal, self.linked, self.limit = folder / "out/.facts.jsonl.journal", 0, None
        link = linking.Linker.link

        def counted(linker, *arguments):
            if self.linked == self.limit:
                raise KeyboardInterrupt
            self.linked += 1
            return link(linker, *arguments)

        monkeypatch.setattr(linking, "BATCH_SENTENCES", 1)
        monkeypatch.setattr(linking.Linker, "link", counted)

    def __call__(self, limit=None, **flags):
        self.linked, self.limit, table = 0, limit, str(self.world.knowledge_base)
        extract.run(self.model, str(self.world.documents), str(self.output), table, gold=table, **flags)
        return self.output.read_bytes()

    def killed(self, after):
        with pytest.raises(KeyboardInterrupt):
            self(after)


@pytest.fixture
def run(tmp_path, saved, monkeypatch):
    return Run(tmp_path, saved("pcnn"), monkeypatch)


def test_it_ends_as_an_unbroken_run_does_and_reads_no_document_twice(run, capsys):
    unbroken, figures = run(), capsys.readouterr().out
    run.killed(after=3)
    run.killed(after=4)
    assert run.journal.stat().st_mode & 0o077 == 0
    assert (run(), capsys.readouterr().out) == (unbroken, figures)
    assert run.linked == BATCHES - 7
    assert not run.journal.exists()


def test_a_line_that_the_kill_cut_short_is_done_again(run):
    unbroken = run()
    run.killed(after=3)
    run.journal.write_bytes(run.journal.read_bytes()[:-5])
    run.killed(after=1)
    assert run() == unbroken
    assert run.linked == BATCHES - 3


def test_an_edited_document_is_read_again(run):
    run.killed(after=5)
    (run.world.documents / "gazette-003.txt").write_text("Nothing happened.")
    resumed = run()
    assert run.linked == BATCHES - 2
    assert resumed == run()


def test_other_settings_start_afresh(run):
    run.killed(after=5)
    run(threshold=0.01)
    assert run.linked == BATCHES


def test_a_changed_table_starts_afresh(run):
    run.killed(after=5)
    with run.world.knowledge_base.open("a") as table:
        table.write("Ada,born_in,Leeds,PERSON,LOCATION\n")
    run()
    assert run.linked == BATCHES
