import json
from pathlib import Path

import pytest
from readers import TEMPLATES
from support import CLEAN, one_pair_each

from modeling_relnoise import InputError
from modeling_relnoise.data.writing import write_jsonl
from modeling_relnoise.supervision.templates import guess_templates, read_templates, wordings_for
from relnoise_cli import main

BORN, DIED = "/people/person/place_of_birth", "/people/deceased_person/place_of_death"


@pytest.mark.parametrize(
    ("label", "likeliest"),
    [
        ("/music/artist/place_of_origin", "{tail} is the place of origin of {head}."),
        ("works_for", "{head} works for {tail}."),
        ("org:founded_by", "{head} is founded by {tail}."),
        ("OrgBased_In", "{head} is org based in {tail}."),
        ("member of", "{head} is member of {tail}."),
        ("has part", "{head} has part {tail}."),
        ("treats", "{head} treats {tail}."),
        ("birthPlace", "{tail} is the birth place of {head}."),
        ("{head}_office", "{tail} is the head office of {head}."),
        ("Cause-Effect(e1,e2)", "{head} is the cause and {tail} is the effect."),
        ("Cause-Effect(e2,e1)", "{tail} is the cause and {head} is the effect."),
        ("出生地", "{head}的出生地是{tail}。"),
    ],
)
def test_guesses_from_a_labels_name(label, likeliest):
    assert guess_templates(label)[0] == likeliest


@pytest.mark.parametrize("label", ["P17", "R7", "3", ""])
def test_a_code_suggests_no_template(label):
    assert guess_templates(label) == []


def written(folder, content):
    path = Path(folder, "templates.json")
    path.write_text(content, encoding="utf-8")
    return path


def test_a_file_as_people_type_it_overrides_only_its_own_relations(tmp_path):
    content = f'\ufeff{{"{BORN.upper()} ": "{{Tail}} raised {{ head }}.",\r\n "r": ["{{head}} a {{tail}}", ""],'
    given = read_templates(written(tmp_path, content + '"r": "{head} b {tail}"}'))
    assert wordings_for([BORN, "r", DIED], given) == {
        BORN: {"templates": ["{tail} raised {head}."]},
        "r": {"templates": ["{head} a {tail}", "{head} b {tail}"]},
        DIED: {"templates": ["{head} died in {tail}."]},
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{\n"r": }', "line 2: not valid JSON"),
        ('["{head} {tail}"]', "expected an object"),
        ('{"r": "{head} alone"}', "'r' needs a sentence"),
        ('{"r": [3]}', "'r' needs a sentence"),
        ('{"r": {"template": "{head} {tail}"}}', "'r' has the key 'template'"),
        ('{"r": {"symmetric": "no"}}', "true or false"),
    ],
)
def test_faulty_files(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"templates\.json.*{message}"):
        read_templates(written(tmp_path, content))


@pytest.fixture
def data(tmp_path):
    write_jsonl(one_pair_each(CLEAN), path := tmp_path / "train.jsonl")
    return str(path)


def test_the_starter_file_has_the_guess_that_the_data_bears_out(data, tiny_nli, reader, tmp_path):
    # Named from the other end, so the likeliest reading by grammar is the wrong one.
    rows = one_pair_each(CLEAN)
    for relation in (row["relations"][0] for row in rows):
        if relation["label"] == "founded":
            relation |= {"head": 1, "tail": 0}
    write_jsonl(rows, flipped := tmp_path / "flipped.jsonl")
    for file, expected in ((data, "{head} founded {tail}."), (flipped, "{tail} founded {head}.")):
        main(["templates", str(file), "--entailment_model", tiny_nli, "--output_file", f"{file}.json"])
        assert read_templates(f"{file}.json")["founded"] == {"templates": [expected]}


def test_each_template_is_rated_and_a_backward_one_is_flagged(data, tiny_nli, reader, tmp_path, caplog, capsys):
    given = TEMPLATES | {"founded": "{tail} founded {head}.", "lives_in": "{head} likes {tail}."}
    main(["templates", data, "--entailment_model", tiny_nli, "--templates", str(written(tmp_path, json.dumps(given)))])
    (warning,) = (record.message for record in caplog.records if record.levelname == "WARNING")
    assert "'{tail} founded {head}.' for founded seems to have head and tail the wrong way round" in warning
    assert json.loads(capsys.readouterr().out)["founded"] == ["{head} founded {tail}."]
    figures = {line.split()[1]: float(line.split()[0]) for line in caplog.text.splitlines() if line.startswith("  ")}
    assert figures["born_in:"] == figures["founded:"] == 1
    assert 0.3 < figures["lives_in:"] < 0.7


def test_a_starter_file_needs_no_model(data, capsys):
    main(["templates", data, "--entailment_model", "none"])
    assert json.loads(capsys.readouterr().out)["works_for"] == ["{head} works for {tail}."]
